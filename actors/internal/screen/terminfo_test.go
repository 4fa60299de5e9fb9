package screen

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// play feeds a screen a script, in which each part between bars is the arguments of tput or, after a quote, text.
func play(t *testing.T, script string) *Screen {
	t.Helper()
	s := fed("")
	for part := range strings.SplitSeq(script, "|") {
		if text, ok := strings.CutPrefix(part, "'"); ok {
			s.Feed([]byte(text))
			continue
		}
		// -x keeps clear from adding E3.
		out, err := exec.Command("tput", strings.Fields("-x -Txterm-256color "+part)...).Output()
		if err != nil {
			t.Fatalf("tput %s: %v", part, err)
		}
		s = restored(t, whole(s, out))
	}
	return s
}

func TestCapabilitiesThatDraw(t *testing.T) {
	for script, want := range map[string]string{
		"cup 2 3|'a|cuu 2|'b|cud 1|cub 4|'c|cuf 2|'d|home|'e":     "e   b| c  d|   a @0,1",
		"vpa 2|hpa 4|cuu1|cuf1|'a|cub1|cub1|'b|cr|'c|nel|'d|cud1": "|c   ba|d @3,1",
		"'abcdefgh|hpa 1|dch 2|dch1|ich 2|hpa 4|ech 1":            "a  e gh @0,4",
		"'abcdef|hpa 1|el1|hpa 4|el":                              "  cd @0,4",
		"'a|nel|'b|nel|'c|home|il 2|dl1|il1|dl 1|cup 2 0|ed":      "|a @2,0",
		"'a|nel|'b|nel|'c|nel|'d|csr 1 2|indn 1|cup 1 0|ri":       "a||c|d @1,0",
		"'a|rin 2|cup 3 0|ind":                                    "|a @3,0",
		"'a|clear|'b|sc|cup 2 2|rc|'c":                            "bc @0,2",
		"tbc|hpa 3|hts|cr|ht|'a|cbt|'b":                           "   b @0,4",
		"rep 120 5":                                               "xxxxx @0,5",
		"smacs|'lqk`a~|rmacs|'q":                                  "┌─┐◆▒·q @0,7",
		"'ab|cr|smir|'c|rmir|'d":                                  "cdb @0,2",
		"rmam|'0123456789a|cr|smam|nel|'0123456789b":              "012345678a|0123456789|b @2,1",
		"'a|smcup|'b|rmcup|'c":                                    "ac @0,2",
		"smglr 1 2|'abcd|mgc|'efg":                                "abc| defg @1,5",
		"smglp 8|'0123456789a":                                    "0123456789|        a @1,9",
		"smgrp 1|'abc":                                            "ab|c @1,1",
		"'a|nel|meml|'b|nel|'c|nel|'d|nel|'e":                     "a|c|d|e @3,1",
		"'a|nel|meml|memu|'b|nel|'c|nel|'d|nel|'e":                "b|c|d|e @3,1",
		"'a|mc5|'b|clear|mc4|'c":                                  "ac @0,2",
		"'a|smir|smacs|is2|rs2|cr|'q|cuf1|'b":                     "q b @0,3",
		"'a|smcup|rs1|'b":                                         "b @0,1",
		"'a|bel|flash|mc0|smm|rmm|Ms c eA==|'b":                   "ab @0,2",
	} {
		expect(t, script, picture(play(t, script)), want)
	}
	expect(t, "E3", play(t, "'a|clear|E3").Scrollback(9), []string{})
}

func TestCapabilitiesThatStyle(t *testing.T) {
	for script, want := range map[string][]Span{
		"bold|dim|sitm|smul|blink|rev|invis|smxx|'a|sgr0|'b": {
			{
				Len: 1, Bold: true, Dim: true, Italic: true, Underline: true,
				Blink: true, Inverse: true, Hidden: true, Strike: true,
			},
		},
		"sitm|smul|smso|smxx|ritm|rmul|rmso|rmxx|'a": nil,
		"sgr 1 0 0 0 0 1 0 0 0|'a":                   {{Len: 1, Bold: true, Inverse: true}},
		"setaf 9|setab 200|'a|op|'b":                 {{Len: 1, Fg: firstPalette + 9, Bg: firstPalette + 200}},
		"setab 4|hpa 8|el":                           {{Col: 8, Len: 2, Bg: firstPalette + 4}},
		"setaf 1|'a|initc 1 0 1000 0":                {{Len: 1, Fg: firstRGB + 0x00ff00}},
		"setaf 1|'a|initc 1 0 1000 0|oc":             {{Len: 1, Fg: firstPalette + 1}},
	} {
		expect(t, script, play(t, script).Spans(), want)
	}
}

func TestCapabilitiesThatSetModesOrAsk(t *testing.T) {
	const on = "smkx|BE|XM 1|Ss 5|civis"
	s := play(t, on)
	expect(t, on, s.Modes(), Modes{
		AppCursor: true, AppKeypad: true, BracketedPaste: true, Mouse: 1000, MouseSGR: true, CursorShape: 5,
	})
	expect(t, "civis", look(s).Visible, false)
	expect(t, "off", play(t, on+"|rmkx|BD|XM 0|Se").Modes(), Modes{CursorShape: 2})
	for _, show := range []string{"cnorm", "cvvis"} {
		expect(t, show, look(play(t, "civis|"+show)).Visible, true)
	}
	const askColor = "'\x1b]12;?\a"
	for script, want := range map[string]string{
		"cup 1 2|u7|u9":             "\x1b[2;3R" + primaryAttributes,
		"Cs #102030|" + askColor:    "\x1b]12;rgb:1010/2020/3030\a",
		"Cs #102030|Cr|" + askColor: "\x1b]12;rgb:e5e5/e5e5/e5e5\a",
	} {
		expect(t, fmt.Sprintf("%q", script), string(play(t, script).Answers()), want)
	}
}
