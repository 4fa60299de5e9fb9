package shell

import "bytes"

// others is what anyone but the Machine has typed since the shell was last known to be at an empty prompt.
type others struct {
	Touched  bool `json:"Touched,omitempty"`  // anything
	HalfLine bool `json:"HalfLine,omitempty"` // the start of a command, which the shell may get
	RanLine  bool `json:"RanLine,omitempty"`  // an Enter, likewise
	Cleared  bool `json:"Cleared,omitempty"`  // and we have answered with C-c
}

// after returns what is known once p is typed too. The byte before p was previous, and asked says that
// a program was waiting for input, which will then take one line of it.
func (o others) after(p []byte, previous byte, asked bool) others {
	o.Touched, o.Cleared = true, false
	line := bytes.TrimRight(p, "\r\n")
	if asked && !bytes.ContainsAny(line, "\r\n") {
		return o
	}
	entered := len(line) < len(p)
	line = bytes.TrimRight(line, " ")
	if len(line) > 0 {
		previous = line[len(line)-1]
	}
	// After these, the shell waits just where it does at its prompt, and our trigger would finish the command.
	continued := previous == '\\' || previous == '|' || previous == '&' && !bytes.HasSuffix(line, []byte(" &"))
	o.HalfLine = entered && continued || !entered && previous != interrupt[0]
	o.RanLine = o.RanLine || bytes.ContainsAny(line, "\r\n") || entered && !continued
	return o
}
