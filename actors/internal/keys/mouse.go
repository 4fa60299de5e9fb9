package keys

import (
	"errors"
	"fmt"
	"math"
)

// These are xterm's codes for the buttons.
const (
	leftButton = 0
	noButton   = 3 // a release, in the encodings that do not say of which button
	wheelUp    = 64
	wheelDown  = 65
)

// pressesOnly is the tracking mode of X10, which reports no release.
const pressesOnly = 9

var (
	errNoMouse = errors.New("needs the mouse, which the program has not asked for; use the keyboard")
	errTooFar  = errors.New("is too far right or down for the mouse encoding that the program asked for; " +
		"make the terminal smaller, or use the keyboard")
)

// Click returns the bytes for pressing and releasing the left button.
func (k Keyboard) Click() ([]byte, error) {
	out, err := k.appendButton(nil, leftButton, 'M')
	switch {
	case err != nil || k.Mouse == pressesOnly:
		return out, err
	case k.MouseSGR:
		return k.appendButton(out, leftButton, 'm')
	}
	return k.appendButton(out, noButton, 'M')
}

// appendWheel turns the wheel one notch "up" or "down".
func (k Keyboard) appendWheel(out []byte, direction string, mods modifiers) ([]byte, error) {
	if k.Mouse == 0 && k.WheelAsArrows {
		return k.appendKey(out, direction)
	}
	button := wheelUp
	if direction == "down" {
		button = wheelDown
	}
	return k.appendButton(out, button|int(mods)<<2, 'M')
}

func (k Keyboard) appendButton(out []byte, button int, final byte) ([]byte, error) {
	// The older encodings add this to their numbers, to make them printable.
	const offset = 32
	x, y := k.Col+1, k.Row+1
	switch {
	case k.Mouse == 0:
		return nil, errNoMouse
	case k.MouseSGR:
		return fmt.Appendf(out, "\x1b[<%d;%d;%d%c", button, x, y, final), nil
	case k.MouseURXVT:
		return fmt.Appendf(out, "\x1b[%d;%d;%dM", offset+button, x, y), nil
	case k.MouseUTF8:
		return fmt.Appendf(out, "\x1b[M%c%c%c", offset+button, offset+x, offset+y), nil
	case offset+max(x, y) > math.MaxUint8:
		return nil, errTooFar
	}
	return append(out, esc, '[', 'M', byte(offset+button), byte(offset+x), byte(offset+y)), nil
}
