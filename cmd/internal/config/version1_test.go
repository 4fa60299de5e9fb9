package config

import (
	"encoding/json"
	"testing"
)

// The keeper holds this for the worker that follows a crash, which may be of a later version.
func TestSettingsOfVersion1AreRead(t *testing.T) {
	const settings = `{"Path":"/etc/d/config.toml","Text":"YXVkaXQucGF0aCA9ICIvYSI="}`
	var source Source
	if err := json.Unmarshal([]byte(settings), &source); err != nil {
		t.Fatal(err)
	}
	config, err := source.Parse()
	if err != nil || source.Path != "/etc/d/config.toml" || config.Audit.Path != "/a" {
		t.Errorf("got %+v from %s, %v", config, source.Path, err)
	}
}
