package shell

import "bytes"

// externalInput sums up what anyone but the Machine has typed since the shell was last known to be at an empty
// prompt.
type externalInput struct {
	Typed       bool `json:"Touched,omitempty"`  // anything at all
	PartialLine bool `json:"HalfLine,omitempty"` // the start of a command, which the shell may get
	EnteredLine bool `json:"RanLine,omitempty"`  // an Enter, which the shell may get
	Cleared     bool `json:"Cleared,omitempty"`  // the Machine has typed C-c since, to empty the line
}

// after returns what is known once p is typed too. The byte before p was previous. If wantsInput, a program was
// waiting for input, and takes one line of p so that the shell does not get it.
func (in externalInput) after(p []byte, previous byte, wantsInput bool) externalInput {
	in.Typed, in.Cleared = true, false
	line := bytes.TrimRight(p, "\r\n")
	if wantsInput && !bytes.ContainsAny(line, "\r\n") {
		return in
	}
	entered := len(line) < len(p)
	line = bytes.TrimRight(line, " ")
	if len(line) > 0 {
		previous = line[len(line)-1]
	}
	// After a line that ends like this, a probe cannot tell the shell's wait from its prompt, and the trigger
	// would become part of that command.
	continued := previous == '\\' || previous == '|' || previous == '&' && !bytes.HasSuffix(line, []byte(" &"))
	in.PartialLine = entered && continued || !entered && previous != interrupt[0]
	in.EnteredLine = in.EnteredLine || bytes.ContainsAny(line, "\r\n") || entered && !continued
	return in
}
