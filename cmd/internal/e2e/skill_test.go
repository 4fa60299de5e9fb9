package e2e

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheSkillIsWellFormedAndItsExamplesRun(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	text := d.shell("deskbrid skill | tee SKILL.md")
	var front struct{ Name, Description string }
	decoder := yaml.NewDecoder(strings.NewReader(like(t, text, "---\n…\n---\n…```console…")[0]))
	decoder.KnownFields(true)
	check(t, decoder.Decode(&front))
	if front.Name != "deskbrid" || front.Description == "" || len(front.Description) > 1024 {
		t.Errorf("the front matter is %+v", front)
	}
	runPage(t, d.path("SKILL.md"))
}
