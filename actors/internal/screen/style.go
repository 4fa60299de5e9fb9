package screen

// Color is the default colour (the zero value), an entry of the 256-colour palette, or a direct colour.
type Color uint32

const (
	firstPalette Color = 1
	firstRGB     Color = firstPalette + 256
)

// Palette returns the palette index, if the colour is one.
func (c Color) Palette() (index int, ok bool) {
	if c < firstPalette || c >= firstRGB {
		return 0, false
	}
	return int(c - firstPalette), true
}

// RGB returns the components, if the colour is a direct one.
func (c Color) RGB() (r, g, b uint8, ok bool) {
	if c < firstRGB {
		return 0, 0, 0, false
	}
	c -= firstRGB
	return uint8(c >> 16), uint8(c >> 8), uint8(c), true
}

// style packs attributes, foreground and background from the low bits up, so that common styles make short
// varints.
type style uint64

const (
	bold style = 1 << iota
	dim
	italic
	underline
	blink
	inverse
	hidden
	strike

	colorBits       = 25
	fgShift         = 8
	bgShift         = fgShift + colorBits
	colorMask style = 1<<colorBits - 1
)

func (st style) color(shift int) Color { return Color(st >> shift & colorMask) }

func (st style) with(shift int, c Color) style { return st&^(colorMask<<shift) | style(c)<<shift }

// erased is the style that erasing with this pen leaves: its background alone.
func (st style) erased() style { return st & (colorMask << bgShift) }

var (
	sgrSets = [...]style{
		1: bold, 2: dim, 3: italic, 4: underline, 5: blink, 6: blink, 7: inverse, 8: hidden, 9: strike,
		21: underline, 29: 0,
	}
	sgrClears = [...]style{
		0: ^style(0), 22: bold | dim, 23: italic, 24: underline, 25: blink, 27: inverse, 28: hidden, 29: strike,
	}
)

// apply returns the style after an SGR sequence.
func (st style) apply(a *args) style {
	for i := 0; i < a.n; i++ {
		code, subs := int(a.v[i]), a.subs(i)
		switch {
		case code == 4 && subs > 0 && a.v[i+1] == 0:
			st &^= underline
		case code < len(sgrSets):
			st = st&^sgrClears[code] | sgrSets[code]
		case code <= 37:
			st = st.with(fgShift, firstPalette+Color(code-30))
		case code == 39:
			st = st.with(fgShift, 0)
		case code >= 40 && code <= 47:
			st = st.with(bgShift, firstPalette+Color(code-40))
		case code == 49:
			st = st.with(bgShift, 0)
		case code >= 90 && code <= 97:
			st = st.with(fgShift, firstPalette+8+Color(code-90))
		case code >= 100 && code <= 107:
			st = st.with(bgShift, firstPalette+8+Color(code-100))
		case code == 38 || code == 48 || code == 58:
			var c Color
			if subs > 0 {
				c, _ = extendedColor(a.v[i+1:i+1+subs], subs > 4)
			} else {
				c, subs = extendedColor(a.v[i+1:a.n], false)
			}
			// 58 is the underline's colour, which is read only to get past it.
			if c != 0 && code == 38 {
				st = st.with(fgShift, c)
			} else if c != 0 && code == 48 {
				st = st.with(bgShift, c)
			}
		}
		i += subs
	}
	return st
}

// extendedColor reads "5, index" or "2, [colour space,] r, g, b". It returns 0 for a bad colour, and how many
// values belonged to it.
func extendedColor(v []uint16, colorSpace bool) (c Color, used int) {
	switch {
	case len(v) >= 2 && v[0] == 5:
		if v[1] < 256 {
			c = firstPalette + Color(v[1])
		}
		return c, 2
	case len(v) >= 4 && v[0] == 2:
		if colorSpace {
			v = v[1:]
		}
		if v[1]|v[2]|v[3] < 256 {
			c = firstRGB + (Color(v[1])<<16 | Color(v[2])<<8 | Color(v[3]))
		}
		return c, 4
	}
	return 0, len(v)
}
