package screen

// control carries out a C0 control, which may come in the middle of a sequence.
func (s *Screen) control(c byte) {
	s.closeRow()
	if c != esc {
		s.last = 0
	}
	switch c {
	case '\b':
		s.moveLeft(1)
	case '\t':
		s.tabForward(1)
	case '\n', '\v', '\f':
		s.lineFeed()
		if s.has(modeNewline) {
			s.carriageReturn()
		}
	case '\r':
		s.carriageReturn()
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
	if final != '[' {
		s.last = 0
	}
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
		s.restoreCursor()
	case '=', '>': // DECKPAM, DECKPNM
		s.set(modeAppKeypad, final == '=')
	case 'D': // IND
		s.lineFeed()
	case 'E': // NEL
		s.lineFeed()
		s.carriageReturn()
	case 'H': // HTS
		s.setTab(s.col(), true)
	case 'M': // RI
		s.reverseLineFeed()
	case 'Z': // DECID
		s.answer(primaryAttributes)
	case 'c': // RIS
		s.reset()
	case 'l': // Memory lock keeps the rows above the cursor from scrolling.
		if s.y < s.bottom {
			s.top = s.y
		}
	case 'm': // Memory unlock.
		s.top = 0
	}
}

// csi carries out a control sequence.
func (s *Screen) csi(a *args) {
	last := s.last
	s.last = 0
	if a.final == 'm' && a.prefix|a.inter == 0 {
		s.pen = s.pen.apply(a) // the row stays open, so a redraw in many colours cuts it once
		return
	}
	s.closeRow()
	switch [3]byte{a.prefix, a.inter, a.final} {
	case [3]byte{0, 0, 'b'}: // REP
		s.repeat(last, a.get(0, 1))
	case [3]byte{0, 0, a.final}:
		s.plainCSI(a)
	case [3]byte{0, ' ', '@'}: // SL
		s.shiftColumns(s.deleteCells, s.left, a.get(0, 1))
	case [3]byte{0, ' ', 'A'}: // SR
		s.shiftColumns(s.insertCells, s.left, a.get(0, 1))
	case [3]byte{0, '\'', '}'}: // DECIC
		s.shiftColumns(s.insertCells, s.col(), a.get(0, 1))
	case [3]byte{0, '\'', '~'}: // DECDC
		s.shiftColumns(s.deleteCells, s.col(), a.get(0, 1))
	case [3]byte{0, ' ', 'q'}: // DECSCUSR
		if shape := a.get(0, 0); shape <= maxCursorShape {
			s.cursorShape = shape
		}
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
	case [3]byte{'?', 0, 'u'}, [3]byte{'>', 0, 'u'}, [3]byte{'<', 0, 'u'}, [3]byte{'=', 0, 'u'}:
		s.kittyKeys(a)
	case [3]byte{'>', 0, 'm'}, [3]byte{'>', 0, 'n'}, [3]byte{'?', 0, 'm'}: // XTMODKEYS, XTQMODKEYS
		s.modifyKeys(a)
	case [3]byte{'>', 0, 'q'}: // XTVERSION
		s.answer(terminalName)
	}
}

func (s *Screen) plainCSI(a *args) {
	n := a.get(0, 1)
	y, x := s.position()
	switch a.final {
	case '@': // ICH
		s.editCells(s.insertCells, n)
	case 'A': // CUU
		s.moveRows(-n)
	case 'B': // CUD
		s.moveRows(n)
	case 'C': // CUF
		s.setColumn(min(s.col()+n, s.rowEnd()-1))
	case 'D': // CUB
		s.moveLeft(n)
	case 'E': // CNL
		s.moveRows(n)
		s.carriageReturn()
	case 'F': // CPL
		s.moveRows(-n)
		s.carriageReturn()
	case 'G', '`': // CHA, HPA
		s.moveTo(y, n-1)
	case 'H', 'f': // CUP, HVP
		s.moveTo(n-1, a.get(1, 1)-1)
	case 'I': // CHT
		s.tabForward(n)
	case 'J': // ED
		s.eraseInDisplay(a.get(0, 0))
	case 'K': // EL
		s.eraseInLine(a.get(0, 0))
	case 'L': // IL
		s.editRows(s.insertRows, n)
	case 'M': // DL
		s.editRows(s.deleteRows, n)
	case 'P': // DCH
		s.editCells(s.deleteCells, n)
	case 'S': // SU
		s.scrollUp(min(n, s.bottom-s.top+1))
	case 'T': // SD
		s.insertRows(s.top, n)
	case 'X': // ECH
		s.cancelWrap()
		s.eraseCells(s.x, s.x+n)
	case 'Z': // CBT
		s.tabBack(n)
	case 'a': // HPR
		s.moveTo(y, x+n)
	case 'c': // DA1
		if a.get(0, 0) == 0 {
			s.answer(primaryAttributes)
		}
	case 'd': // VPA
		s.moveTo(n-1, x)
	case 'e': // VPR
		s.moveTo(y+n, x)
	case 'g': // TBC
		s.clearTabs(a.get(0, 0))
	case 'h', 'l': // SM, RM
		for _, code := range a.v[:a.n] {
			s.set(ansiModes[int(code)], a.final == 'h')
		}
	case 'i': // MC
		if n == 5 {
			s.enter(inPrinter)
		}
	case 'n': // DSR
		s.reportStatus(n)
	case 'r': // DECSTBM
		s.setTopAndBottom(n-1, min(a.get(1, s.rows), s.rows)-1)
	case 's': // DECSLRM, SCOSC
		if s.has(modeSideMargins) {
			s.setLeftAndRight(n-1, min(a.get(1, s.cols), s.cols)-1)
		} else {
			s.saved = s.cursor
		}
	case 't': // XTWINOPS
		s.windowOp(n, a.get(1, 0))
	case 'u': // SCORC
		s.restoreCursor()
	}
}

// editCells inserts or deletes n cells at the cursor, if that is between the side margins.
func (s *Screen) editCells(edit func(y, x, n int), n int) {
	if s.betweenSides() {
		s.cancelWrap()
		edit(s.y, s.x, n)
	}
}

// editRows inserts or deletes n rows at the cursor, if that is inside the region.
func (s *Screen) editRows(edit func(top, n int), n int) {
	if s.inRegion() {
		s.setColumn(s.left)
		edit(s.y, n)
	}
}
