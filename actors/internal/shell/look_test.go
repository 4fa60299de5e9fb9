package shell

import (
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

const hideCursor, altScreen = "\x1b[?25l", "\x1b[?1049h"

func showing(output string) *screen.Screen {
	s := screen.New(24, 80, 0)
	s.Feed([]byte(strings.ReplaceAll(output, "\n", "\r\n")))
	return s
}

func TestAScreenLooksAsItWouldToAPerson(t *testing.T) {
	for want, outputs := range map[look][]string{
		looksPrompt: {
			"Name: ", "Name:", ">>> ", "... ", "(gdb) ", "db=# ", "me@box:~$ ", "box% ", "Continue? [y/N]", "--More--",
			"Ok to proceed? (y) ", "Press any key to continue...", "(1/2) Stage this hunk [y,n,q]? ",
			"redis 127.0.0.1:6379[1]> ", "Loading done\n> ", altScreen + "text\n",
		},
		looksQuestion: {
			"Disk is 90% full. Go on? ", "Overwrite it?\n", "Proceed (y/n)\n", "Enter your name:\n",
			"Press Enter to continue\n",
			hideCursor + "? Pick one\n❯ a\n  b", hideCursor + "◆  Which?\n│  ● a\n│  ○ b…\n└\n",
			hideCursor + "? Size\n  10%\n❯ 50%\n  90%\n",
		},
		looksUnclear: {"Name: app", "> 1 +", "Your name ", altScreen, hideCursor + "a\nb\n"},
		looksIdle: {
			"", "done\n", "Running tests:\n", "press h + enter to show help\n", "Working",
			"Building... ", "⠋ Loading: ",
			"Downloading: 45%", "0% [Connecting to host] ", "[====>     ] ", "Files: 3/10", "frame= 9 speed=1x \r",
			hideCursor + "◇  Go on?\n│  Yes\n◐  Installing", hideCursor + "✔ Go on? yes\n- Loading...",
		},
	} {
		for _, output := range outputs {
			if got := lookAt(showing(output), true, true); got != want {
				t.Errorf("%q looks like %d, not %d", output, got, want)
			}
		}
	}
}

func TestOnlyAQuestionForASecretAsksForOne(t *testing.T) {
	for want, outputs := range map[bool][]string{
		true: {
			"Password:", "[sudo] password for me: ", "me@box's password: ", "? Enter your password ", "API_TOKEN: ***",
			"Enter passphrase (empty for no passphrase): ", "Enter passphrase for key '/a/id': ", "PIN? ", "Token> ",
			"Enter PEM pass phrase:", "? Password [input is masked]", "Enter same passphrase again: ",
			"Enter the password:\n", hideCursor + "◆  Your token\n│  ▪▪▪\n└\n",
			altScreen + "│ Passphrase: ____  │\b\b\b", altScreen + "│ Password\n│ ┌──┐\n│ │  │\b\b",
		},
		false: {
			"Name: ", "Save the password? (y/N) ", "Token name: ", "Password length: ", "Invalid token\n>>> ",
			">>> password", "me@box:~/token$ ", "Shipping: ", altScreen + "password:\n", "Wrong password\nUser: ",
			altScreen + "password:\r",
			hideCursor + "? Sign in with\n❯ Browser\n  Token\n",
		},
	} {
		for _, output := range outputs {
			if got := asksForSecret(showing(output)); got != want {
				t.Errorf("%q asks for a secret: %v", output, got)
			}
		}
	}
}

func TestOnlyWhatMayBeAShellsPromptIsChallenged(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"$ ", "bash-5.2# ", "me@box:~$", "box% ", "➜  app git:(main) ✗ ", "❯ ", "me@box:~/app: ", "~/app (main) ",
			"[me@box /srv] ", "box ", "[0 12:00] ", ">>> ", "postgres=# ",
		},
		false: {
			"", "/etc/services", "notes.txt lines 1-23 5%", ":", "(END)", "login: ", "entry point: (index.js) ", "... ",
			"Building... ", "Copying to /srv... ", "Delete all (n to abort) ", "rm: remove '/tmp/x'? ", "Save in ~/a: ",
		},
	} {
		for _, line := range lines {
			if mayBeShellPrompt(line) != want {
				t.Errorf("for %q it is %v", line, !want)
			}
		}
	}
}
