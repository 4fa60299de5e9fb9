package screen

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The colours of the text, the background and the cursor are numbered after the palette's.
const (
	textColor = 256 + iota
	backgroundColor
	cursorColor
)

// colors holds, as 0xrrggbb, the colours that a program has redefined.
type colors map[int]int

// colorCommand carries out an OSC that sets, reports or resets colours. An answer finishes with end.
func (s *Screen) colorCommand(code string, args []string, end string) {
	switch code {
	case "4":
		for pair := range slices.Chunk(args, 2) {
			if i, err := strconv.ParseUint(pair[0], 10, 8); err == nil && len(pair) == 2 {
				s.setOrReportColor(int(i), fmt.Sprint("4;", i), pair[1], end)
			}
		}
	case "10", "11", "12": // each further argument is for the next of text, background and cursor
		first := int(code[1] - '0')
		for i, arg := range args[:min(len(args), 3-first)] {
			s.setOrReportColor(textColor+first+i, strconv.Itoa(10+first+i), arg, end)
		}
	case "104":
		if args[0] == "" {
			maps.DeleteFunc(s.colors, func(i, _ int) bool { return i < textColor })
		}
		for _, arg := range args {
			if i, err := strconv.ParseUint(arg, 10, 8); err == nil {
				delete(s.colors, int(i))
			}
		}
	case "110", "111", "112":
		delete(s.colors, textColor+int(code[2]-'0'))
	}
}

func (s *Screen) setOrReportColor(i int, name, spec, end string) {
	if spec == "?" {
		rgb, redefined := s.colors[i]
		if !redefined {
			rgb = defaultRGB(i)
		}
		const widen = 0x101 // from 8 bits to 16
		r, g, b := rgb>>16*widen, rgb>>8&0xff*widen, rgb&0xff*widen
		s.answer(fmt.Sprintf("\x1b]%s;rgb:%04x/%04x/%04x%s", name, r, g, b, end))
	} else if rgb, ok := parseRGB(spec); ok {
		if s.colors == nil {
			s.colors = colors{}
		}
		s.colors[i] = rgb
	}
}

// parseRGB reads "#rrggbb", or "rgb:r/g/b" with one to four digits in each part.
func parseRGB(spec string) (rgb int, ok bool) {
	if digits, ok := strings.CutPrefix(spec, "#"); ok {
		n, err := strconv.ParseUint(digits, 16, 24)
		return int(n), err == nil && len(digits) == 6
	}
	spec, ok = strings.CutPrefix(spec, "rgb:")
	for part := range strings.SplitSeq(spec, "/") {
		n, err := strconv.ParseUint(part, 16, 16)
		if err != nil || len(part) > 4 {
			return 0, false
		}
		rgb = rgb<<8 | int(n)*0xffff/(1<<(4*len(part))-1)>>8
	}
	return rgb, ok && strings.Count(spec, "/") == 2
}

// shown returns a direct colour in place of an entry of the palette that was redefined.
func (cs colors) shown(c Color) Color {
	if i, ok := c.Palette(); ok {
		if rgb, redefined := cs[i]; redefined {
			return firstRGB + Color(rgb)
		}
	}
	return c
}

// defaultRGB is xterm's palette of 16 named colours, a 6x6x6 cube and 24 greys, with light grey text on black.
func defaultRGB(i int) int {
	switch {
	case i == backgroundColor:
		return defaultRGB(0)
	case i >= textColor:
		return defaultRGB(7)
	case i < 16:
		return [...]int{
			0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
			0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
		}[i]
	case i < 232:
		level, i := [...]int{0, 95, 135, 175, 215, 255}, i-16
		return level[i/36]<<16 | level[i/6%6]<<8 | level[i%6]
	}
	return (8 + 10*(i-232)) * 0x010101
}
