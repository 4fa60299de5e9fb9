package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
)

var logCPURow = &row{
	name: "cpu-log", work: "daemon CPU to take in 12 MB of log lines", target: 0.35, baseline: tmux,
	method: "The CPU clocks of the server's processes while `cat` prints 12 MB of log lines of about 75 characters " +
		"that no client is sent, until the emulator has answered a cursor query that follows them; " +
		"then the screen must show the last line.",
	sides: onHosts(floodCPU(logLine), ours, tmux),
}

var seqCPURow = &row{
	name: "cpu-seq", work: "the same for `seq`", target: 0.35, baseline: tmux,
	method: "As cpu-log, with the lines that `seq` prints.",
	sides:  onHosts(floodCPU(func(i int) string { return fmt.Sprintln(i + 1) }), ours, tmux),
}

var colourCPURow = &row{
	name: "cpu-colour", work: "the same for colour with CJK", target: 0.35, baseline: tmux,
	method: "As cpu-log, with lines that mix ASCII, Chinese, Japanese and Korean in 16, 256 and 24-bit colours.",
	sides:  onHosts(floodCPU(colourLine), ours, tmux),
}

var logWallRow = &row{
	name: "wall-log", work: "wall time of the log flood", target: 1.25, baseline: barePTY,
	method: "The time from the start of that `cat` until the program has the answer to its cursor query; on the bare " +
		"PTY the client reads, discards and answers.",
	sides: onHosts(func(t *trial, h host) sampler {
		flood := flooder(t, h, logLine)
		return func() float64 { return flood(timed) }
	}, ours, tmux, barePTY),
}

func logLine(i int) string {
	level := []string{"INFO", "INFO", "DEBUG", "WARN"}[i%4]
	return fmt.Sprintf("2025-03-14T09:%02d:%02d.%03dZ %-5s worker-%d GET /api/items/%d 200 in %d ms\n",
		i/60000%60, i/1000%60, i%1000, level, i%8, i*7919%1000003, i*31%500)
}

func colourLine(i int) string {
	return fmt.Sprintf("\x1b[1;3%dm%7d\x1b[0m \x1b[38;5;%dm正在编译模块\x1b[0m "+
		"src/lib%d.rs \x1b[38;2;%d;160;80mテスト成功\x1b[0m 완료 %d ms\n",
		1+i%6, i, i%256, i%97, i%256, i*31%500)
}

func floodCPU(line func(int) string) func(*trial, host) sampler {
	return func(t *trial, h host) sampler {
		flood, server := flooder(t, h, line), h.group()
		return func() float64 {
			return flood(func(print func()) float64 {
				before := readMetric(t, server.CPU)
				print()
				return (readMetric(t, server.CPU) - before) / 1e9
			})
		}
	}
}

// floodScript starts and reports through FIFOs, so that no host is polled or asked to match anything.
// Only an emulator that has taken in all the text can answer the query.
const floodScript = `stty -echo -icanon; echo >"$3"; read -r <"$2"; cat "$1"; ` +
	`printf '\033[6n'; read -rd R; echo >"$3"; read -r`

// flooder returns a function that has a new terminal print 12 MB, and returns what measure reports for the printing.
func flooder(t *trial, h host, line func(int) string) func(measure func(print func()) float64) float64 {
	var text strings.Builder
	for i := 0; text.Len() < 12e6; i++ {
		text.WriteString(line(i))
	}
	fmt.Fprintln(&text, lastLine)
	file := t.file(text.String())
	start, done := fifo(t, file+".start"), fifo(t, file+".done")
	await := func() {
		_, err := done.Read(make([]byte, 1))
		t.check(err)
	}
	return func(measure func(func()) float64) float64 {
		term := h.background("bash", "-c", floodScript, "flood", file, start.Name(), done.Name())
		await()
		value := measure(func() {
			_, err := start.WriteString("\n")
			t.check(err)
			await()
		})
		if !term.shows(lastLine) {
			t.failf("the screen lacks the flood's last line")
		}
		term.kill()
		return value
	}
}

func fifo(t *trial, path string) *os.File {
	t.check(syscall.Mkfifo(path, 0o600))
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	t.check(err)
	context.AfterFunc(t.ctx, func() { f.Close() })
	return f
}
