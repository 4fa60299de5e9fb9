package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTestThatTheDocsNameExists(t *testing.T) {
	t.Parallel()
	var tests, pages strings.Builder
	module := os.DirFS(moduleRoot)
	check(t, walkProject(func(path string) (err error) {
		for suffix, into := range map[string]*strings.Builder{"_test.go": &tests, ".md": &pages} {
			if strings.HasSuffix(path, suffix) {
				var text []byte
				text, err = fs.ReadFile(module, path)
				into.Write(text)
			}
		}
		return err
	}))
	named := regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(pages.String(), -1)
	if len(named) == 0 {
		t.Error("the docs name no test")
	}
	for _, name := range named {
		if !strings.Contains(tests.String(), "\nfunc "+name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}

func TestEveryFileThatTheArchitecturePageNamesExists(t *testing.T) {
	t.Parallel()
	module, paths := os.DirFS(moduleRoot), ""
	check(t, walkProject(func(path string) error {
		paths += "/" + path + "\n"
		return nil
	}))
	page, err := fs.ReadFile(module, "docs/architecture.md")
	check(t, err)
	named := regexp.MustCompile("`([\\w/]+\\.go)`").FindAllSubmatch(page, -1)
	if len(named) == 0 {
		t.Error("the page names no file")
	}
	for _, name := range named {
		if !strings.Contains(paths, "/"+string(name[1])+"\n") {
			t.Errorf("there is no %s", name[1])
		}
	}
}
