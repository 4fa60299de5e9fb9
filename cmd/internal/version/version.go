// Package version names the build.
package version

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker:
//
//	-ldflags "-X github.com/deskbrid/deskbrid/cmd/internal/version.version=1.2.3"
var version string

// unreleased stands for a build from sources that have no history.
const unreleased = "0.0.0-devel"

// String returns the version, without a leading v.
func String() string {
	info, _ := debug.ReadBuildInfo()
	return choose(version, info)
}

func choose(linked string, info *debug.BuildInfo) string {
	if linked != "" {
		return strings.TrimPrefix(linked, "v")
	}
	if info == nil {
		return unreleased
	}
	// In a clone, the go command derives this from the tag or the commit.
	if module, ok := strings.CutPrefix(info.Main.Version, "v"); ok {
		return module
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return unreleased + "+" + setting.Value[:min(12, len(setting.Value))]
		}
	}
	return unreleased
}
