package proc

import (
	"os"
	"slices"
	"testing"
)

func TestNewestProcessDividesOldFromNewWithinATick(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		r := newReader()
		defer r.release()
		for range 20 {
			older, err := r.stat(k.start("sleep", "300").Pid())
			orFatal(t, err)
			mark := markNewest()
			newer, err := r.stat(k.start("sleep", "300").Pid())
			orFatal(t, err)
			if mark.precedes(older) || !mark.precedes(newer) {
				t.Fatalf("%+v is not between %+v and %+v", mark, older, newer)
			}
		}
	})
}

func TestOnlyALaterThreadIsAThread(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		gone := k.sh("exit")
		gone.status()
		if isThread(os.Getpid()) || isThread(gone.Pid()) {
			t.Error("a process was taken for a thread")
		}
		tids, err := newReader().threads(os.Getpid())
		orFatal(t, err)
		if !slices.ContainsFunc(tids, isThread) {
			t.Errorf("none of %v was taken for a thread", tids)
		}
	})
}
