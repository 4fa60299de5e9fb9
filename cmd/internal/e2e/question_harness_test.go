package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

// password does not compress, so it would be in the history's file as it is here.
const password = "Zq7-x9Kd!vW3mP"

// likeSudo asks as sudo does, on /dev/tty with echo off, and prints only a digest of the answer.
const likeSudo = `#!/bin/sh
stty -echo </dev/tty; printf '[sudo] password for ada: ' >/dev/tty; read -r word </dev/tty; stty echo </dev/tty
echo; printf %s "$word" | cksum
`

// accepted is what likeSudo prints for the password.
const accepted = "3524406050 14"

// withRecords turns on all that a daemon can write down.
func withRecords() option {
	return func(d *daemon) {
		withConfig(audited + guarded)(d) // With patterns, more of a line is remembered.
		withFlags("--verbose")(d)
	}
}

func (d *daemon) questions() []messages.QuestionRow {
	d.t.Helper()
	return must(d, &messages.QuestionList{}).Pending
}

// ask opens a question about the prompt that shows, and leaves its run waiting.
func (d *daemon) ask(id, message string) (inFlight[ran], messages.QuestionRow) {
	d.t.Helper()
	waiting := begin(d, &run{Terminal: terminal(id), AskUser: message, Timeout: new(messages.MillisOf(patience))})
	var found messages.QuestionRow
	await(d.t, "the question", func() bool {
		for _, found = range d.questions() {
			if found.Message == message {
				return true
			}
		}
		return false
	})
	return waiting, found
}

// atPassword opens the terminal t, and leaves it at likeSudo's prompt.
func (d *daemon) atPassword() {
	d.t.Helper()
	d.namedShell("bash", "--norc")
	d.prompted(d.writeFile("sudo", likeSudo) + " make install")
}

// prompted runs a command in the terminal t until it asks for input.
func (d *daemon) prompted(command string) {
	d.t.Helper()
	expectSame(d.t, must(d, &run{Terminal: terminal("t"), Command: command}).Reason, messages.ReasonInput)
}

func answerOf(q messages.QuestionRow, data string) *messages.QuestionAnswer {
	return &messages.QuestionAnswer{Question: messages.Question{QuestionID: q.QuestionID}, Data: &data}
}

// expectPasswordNowhere looks in the daemon's replies, its files, its log, and the memfds of its children.
func (d *daemon) expectPasswordNowhere(replies ...any) {
	d.t.Helper()
	places := map[string]string{"a reply": string(messages.AppendLine(nil, replies))}
	for _, row := range must(d, &messages.TerminalList{All: true}).Sessions {
		read := &messages.TerminalRead{Terminal: terminal(row.ID), Read: messages.Read{Offset: new(int64(0))}}
		places["the terminal "+row.ID] = string(messages.AppendLine(nil, []any{row, must(d, read)}))
	}
	for _, row := range d.runs() {
		places["the run "+row.Command] = row.Command + d.recorded(row.RunID)
	}
	check(d.t, filepath.WalkDir(d.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path) // A journal may have gone meanwhile.
			places[path] = string(text)
		}
		return nil
	}))
	memfds := d.memfds()
	if !strings.Contains(memfds, `"pending":`) {
		d.t.Error("the record of what was typed last is in no memfd, so the search is blind")
	}
	places["a memfd"] = memfds
	// Records hold bytes as base64, in which the secret has one of three forms, by where it begins.
	forms := []string{password}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(password[skip:skip+9])))
	}
	for place, text := range places {
		for _, form := range forms {
			if strings.Contains(text, form) {
				d.t.Errorf("the secret is in %s, as %s", place, form)
			}
		}
	}
}

// memfds returns all that is in the keeper's memfds, without their holes.
func (d *daemon) memfds() string {
	d.t.Helper()
	var all strings.Builder
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", d.pid))
	check(d.t, err)
	for _, path := range paths {
		if target, _ := os.Readlink(path); !strings.HasPrefix(target, "/memfd:") {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			continue // Its child has just been dropped.
		}
		for end := int64(0); ; {
			start, err := file.Seek(end, unix.SEEK_DATA)
			if err != nil {
				break
			}
			end, err = file.Seek(start, unix.SEEK_HOLE)
			check(d.t, err)
			_, err = io.Copy(&all, io.NewSectionReader(file, start, end-start))
			check(d.t, err)
		}
		file.Close()
	}
	return all.String()
}
