package version

import (
	"runtime/debug"
	"testing"
)

func TestTheMostExactSourceNamesTheBuild(t *testing.T) {
	revision := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}}
	tagged := &debug.BuildInfo{Main: debug.Module{Version: "v1.4.0"}, Settings: revision}
	for _, c := range []struct {
		linked string
		info   *debug.BuildInfo
		want   string
	}{
		{"v2.0.0", tagged, "2.0.0"},
		{"", tagged, "1.4.0"},
		{"", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}, Settings: revision}, "0.0.0-devel+0123456789ab"},
		{"", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}, "0.0.0-devel"},
		{"", nil, "0.0.0-devel"},
	} {
		if got := choose(c.linked, c.info); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
