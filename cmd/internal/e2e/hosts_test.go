package e2e

import (
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestFeaturesSayWhatTheHostLacks(t *testing.T) {
	t.Parallel()
	whole := startDaemon(t, unprivileged()).daemonInfo().Features
	if !whole.InputProbe || !whole.Foreground || whole.Buffers != "holes" {
		skipOutsideCI(t, "this host is restricted already: %+v", whole)
	}
	expectSame(t, whole, messages.Features{
		Terminals: true, Foreground: true, InputProbe: true, Trees: "search", Limits: "none", Buffers: "holes",
	})
	for name, host := range map[string]struct {
		option  option
		degrade func(*messages.Features)
	}{
		"Yama":  {withoutInputProbe(), func(f *messages.Features) { f.InputProbe = false }},
		"holes": {withoutHolePunching(), func(f *messages.Features) { f.Buffers = "two_files" }},
		"foreground": {withoutForegroundGroup(), func(f *messages.Features) {
			f.InputProbe, f.Foreground = false, false
		}},
		"gVisor": {likeGVisor(), func(f *messages.Features) {
			f.InputProbe, f.Foreground, f.Buffers = false, false, "two_files"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, want := startDaemon(t, host.option, unprivileged()), whole
			host.degrade(&want)
			expectSame(t, d.daemonInfo().Features, want)
			d.killWorker()
			expectSame(t, d.daemonInfo().Features, want)
		})
	}
}

func TestWithoutPidfdsTheDaemonRefusesToStart(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withoutPidfds())
	for _, flags := range []string{"", "--detach"} {
		d.refusesToStart(flags, "without pidfds (pidfd_open: function not implemented)")
	}
}
