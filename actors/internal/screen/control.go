package screen

// control carries out a C0 control, which may come in the middle of a sequence.
func (s *Screen) control(c byte) {
	s.closeRow()
	switch c {
	case '\b':
		s.backspace()
	case '\t':
		s.tabForward(1)
	case '\n', '\v', '\f':
		s.lineFeed(s.pen.erased())
		if s.has(modeNewline) {
			s.x = 0
		}
	case '\r':
		s.x = 0
	case so:
		s.shift = 1
	case si:
		s.shift = 0
	case can, sub:
		s.state = ground
	case esc:
		s.enter(inEscape)
	}
}

// escape carries out "ESC inter final".
func (s *Screen) escape(inter []byte, final byte) {
	s.closeRow()
	switch string(inter) {
	case "(", ")":
		s.graphics[inter[0]-'('] = final == '0'
	case "#":
		if final == '8' {
			s.alignmentTest()
		}
	case "":
		s.plainEscape(final)
	}
}

func (s *Screen) plainEscape(final byte) {
	switch final {
	case '[':
		s.enter(inCSI)
	case ']':
		s.enter(inOSC)
	case 'P', 'X', '^', '_':
		s.enter(inString)
	case '7': // DECSC
		s.saved = s.cursor
	case '8': // DECRC
		s.restoreCursor(s.saved)
	case '=', '>': // DECKPAM, DECKPNM
		s.set(modeAppKeypad, final == '=')
	case 'D': // IND
		s.lineFeed(s.pen.erased())
	case 'E': // NEL
		s.x = 0
		s.lineFeed(s.pen.erased())
	case 'H': // HTS
		s.setTab(s.x, true)
	case 'M': // RI
		s.reverseLineFeed()
	case 'Z': // DECID
		s.answer(primaryAttributes)
	case 'c': // RIS
		s.reset()
	}
}

// csi carries out a control sequence.
func (s *Screen) csi(a *args) {
	if a.final == 'm' && a.prefix|a.inter == 0 {
		s.pen = s.pen.apply(a) // the row stays open, so a redraw in many colours cuts it once
		return
	}
	s.closeRow()
	switch [3]byte{a.prefix, a.inter, a.final} {
	case [3]byte{0, 0, a.final}:
		s.plainCSI(a)
	case [3]byte{'?', 0, 'h'}, [3]byte{'?', 0, 'l'}: // DECSET, DECRST
		for _, code := range a.v[:a.n] {
			s.setPrivateMode(int(code), a.final == 'h')
		}
	case [3]byte{'?', 0, 'J'}, [3]byte{'?', 0, 'K'}: // DECSED, DECSEL: no cell is protected
		s.plainCSI(a)
	case [3]byte{0, '!', 'p'}: // DECSTR
		s.softReset()
	case [3]byte{0, '$', 'p'}, [3]byte{'?', '$', 'p'}: // DECRQM
		s.reportMode(a.prefix == '?', a.get(0, 0))
	case [3]byte{'?', 0, 'n'}: // DECXCPR
		if a.get(0, 0) == 6 {
			s.reportCursor("?")
		}
	case [3]byte{'>', 0, 'c'}: // DA2
		if a.get(0, 0) == 0 {
			s.answer(secondaryAttributes)
		}
	case [3]byte{'>', 0, 'q'}: // XTVERSION
		s.answer(terminalName)
	}
}

func (s *Screen) plainCSI(a *args) {
	n := a.get(0, 1)
	switch a.final {
	case '@': // ICH
		s.insertCells(n)
	case 'A': // CUU
		s.moveRows(-n)
	case 'B', 'e': // CUD, VPR
		s.moveRows(n)
	case 'C', 'a': // CUF, HPR
		s.setColumn(s.x + n)
	case 'D': // CUB
		s.setColumn(s.x - n)
	case 'E': // CNL
		s.x = 0
		s.moveRows(n)
	case 'F': // CPL
		s.x = 0
		s.moveRows(-n)
	case 'G', '`': // CHA, HPA
		s.setColumn(n - 1)
	case 'H', 'f': // CUP, HVP
		s.setRow(n - 1)
		s.setColumn(a.get(1, 1) - 1)
	case 'I': // CHT
		s.tabForward(n)
	case 'J': // ED
		s.eraseInDisplay(a.get(0, 0))
	case 'K': // EL
		s.eraseInLine(a.get(0, 0))
	case 'L': // IL
		s.insertRows(s.y, s.editBottom(), n)
	case 'M': // DL
		s.deleteRows(s.y, s.editBottom(), n)
	case 'P': // DCH
		s.deleteCells(n)
	case 'S': // SU
		s.scrollUp(min(n, s.bottom-s.top+1), s.pen.erased())
	case 'T': // SD
		s.insertRows(s.top, s.bottom, n)
	case 'X': // ECH
		s.eraseCells(s.x, s.x+n)
	case 'Z': // CBT
		s.tabBack(n)
	case 'b': // REP
		if s.x < s.cols {
			s.put(s.last, n)
		}
	case 'c': // DA1
		if a.get(0, 0) == 0 {
			s.answer(primaryAttributes)
		}
	case 'd': // VPA
		s.setRow(n - 1)
	case 'g': // TBC
		s.clearTabs(a.get(0, 0))
	case 'h', 'l': // SM, RM
		for _, code := range a.v[:a.n] {
			s.set(ansiModes[int(code)], a.final == 'h')
		}
	case 'n': // DSR
		s.reportStatus(n)
	case 'r': // DECSTBM
		s.setRegion(n-1, min(a.get(1, s.rows), s.rows)-1)
	case 's': // SCOSC
		s.saved = s.cursor
	case 't': // XTWINOPS
		s.windowOp(n, a.get(1, 0))
	case 'u': // SCORC
		s.restoreCursor(s.saved)
	}
}
