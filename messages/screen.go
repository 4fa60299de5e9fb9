package messages

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// TerminalScreen is terminal.screen.
type TerminalScreen struct {
	returns[Screen]
	Terminal
	Scrollback int    `json:"scrollback,omitempty" doc:"also return this many lines from above the screen"`
	Styles     bool   `json:"styles,omitempty" doc:"also return colours, attributes and input modes"`
	Since      *int64 `json:"since,omitempty" doc:"a revision: wait until the screen has moved on from it"`
	Timeout    Millis `json:"timeout,omitempty" doc:"how long since may wait"`
}

// Screen is the reply to terminal.screen.
type Screen struct {
	Lines            []string `json:"lines" doc:"one string a row, right-trimmed"`
	Cursor           Cursor   `json:"cursor"`
	Rows             int      `json:"rows"`
	Cols             int      `json:"cols"`
	AltScreen        bool     `json:"alt_screen" doc:"a full-screen program is showing"`
	Title            string   `json:"title"`
	NextOffset       int64    `json:"next_offset" doc:"the screen shows the output up to here"`
	Revision         int64    `json:"revision" doc:"grows with output and with each resize"`
	Exited           bool     `json:"exited" doc:"the terminal has ended, so this screen is its last"`
	Stale            bool     `json:"stale,omitempty" doc:"it could not be rebuilt whole after a crash"`
	Scrollback       []string `json:"scrollback,omitzero" doc:"if asked for; oldest first"`
	Styles           []Span   `json:"styles,omitzero" doc:"if asked for; every run of cells that is not plain"`
	ScrollbackStyles []Span   `json:"scrollback_styles,omitzero" doc:"with scrollback and styles: the same for its lines, of which the oldest is row 0"`
	Modes            *Modes   `json:"modes,omitempty" doc:"with styles; how the program wants its input"`
}

// Cursor is where the next character goes.
type Cursor struct {
	Row     int  `json:"row" doc:"from 0"`
	Col     int  `json:"col" doc:"from 0"`
	Visible bool `json:"visible"`
}

// Span is a run of cells in one style.
type Span struct {
	Row       int   `json:"row"`
	Col       int   `json:"col"`
	Len       int   `json:"len" doc:"in cells; a wide character takes two"`
	Fg        Color `json:"fg,omitempty" doc:"a palette index or \"#rrggbb\""`
	Bg        Color `json:"bg,omitempty" doc:"a palette index or \"#rrggbb\""`
	Bold      bool  `json:"bold,omitempty"`
	Dim       bool  `json:"dim,omitempty"`
	Italic    bool  `json:"italic,omitempty"`
	Underline bool  `json:"underline,omitempty"`
	Blink     bool  `json:"blink,omitempty"`
	Inverse   bool  `json:"inverse,omitempty"`
	Hidden    bool  `json:"hidden,omitempty"`
	Strike    bool  `json:"strike,omitempty"`
}

// Modes is what a viewer must mirror to type into a terminal.
type Modes struct {
	AppCursor       bool `json:"app_cursor"`
	AppKeypad       bool `json:"app_keypad"`
	BracketedPaste  bool `json:"bracketed_paste"`
	FocusEvents     bool `json:"focus_events"`
	Mouse           int  `json:"mouse" doc:"0, or xterm's tracking mode: 9, 1000, 1002 or 1003"`
	MouseSGR        bool `json:"mouse_sgr"`
	MouseURXVT      bool `json:"mouse_urxvt,omitempty" doc:"mode 1015"`
	MouseUTF8       bool `json:"mouse_utf8,omitempty" doc:"mode 1005"`
	KittyKeys       int  `json:"kitty_keys,omitempty" doc:"the flags of kitty's keyboard protocol"`
	ModifyOtherKeys int  `json:"modify_other_keys,omitempty" doc:"the level of xterm's modifyOtherKeys"`
	CursorShape     int  `json:"cursor_shape,omitempty" doc:"1 or 2 for a block, 3 or 4 for an underline, 5 or 6 for a bar; the odd ones blink"`
}

// Color is a palette index or a true colour. The zero Color is the terminal's default.
type Color uint32

const (
	paletteColor Color = 1 << (24 + iota)
	trueColor
)

// PaletteColor returns colour i of the 256.
func PaletteColor(i uint8) Color { return paletteColor | Color(i) }

// RGBColor returns a true colour.
func RGBColor(r, g, b uint8) Color { return trueColor | Color(r)<<16 | Color(g)<<8 | Color(b) }

// Palette returns the index of a palette colour.
func (c Color) Palette() (i uint8, ok bool) { return uint8(c), c&paletteColor != 0 }

// RGB returns the parts of a true colour.
func (c Color) RGB() (r, g, b uint8, ok bool) {
	return uint8(c >> 16), uint8(c >> 8), uint8(c), c&trueColor != 0
}

// MarshalJSON gives a number or "#rrggbb".
func (c Color) MarshalJSON() ([]byte, error) {
	if r, g, b, ok := c.RGB(); ok {
		return fmt.Appendf(nil, `"#%02x%02x%02x"`, r, g, b), nil
	}
	return strconv.AppendUint(nil, uint64(uint8(c)), 10), nil
}

// UnmarshalJSON takes what MarshalJSON gives.
func (c *Color) UnmarshalJSON(data []byte) error {
	var r, g, b, i uint8
	if data[0] == '"' {
		_, err := fmt.Sscanf(string(data), `"#%02x%02x%02x"`, &r, &g, &b)
		*c = RGBColor(r, g, b)
		return err
	}
	err := json.Unmarshal(data, &i)
	*c = PaletteColor(i)
	return err
}
