package sdk

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// constantsInSource returns the values of the string constants in messages, by the name of their type.
func constantsInSource(t *testing.T) map[string][]string {
	constant := regexp.MustCompile(`(?m)^(?:const |\t)\w+ +(\w+) += "(.*?)"`)
	files, _ := filepath.Glob("../../../messages/*.go") // the pattern is well formed
	constants := map[string][]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range constant.FindAllStringSubmatch(string(source), -1) {
			constants[match[1]] = append(constants[match[1]], match[2])
		}
	}
	return constants
}

func TestEnumsHaveEveryConstant(t *testing.T) {
	constants := constantsInSource(t)
	for enum, listed := range enums() {
		declared := constants[enum.Name()]
		if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(declared))) {
			t.Errorf("enums.go has %q for %v, but messages declares %q", listed, enum, declared)
		}
	}
}

func TestFieldsAreTypedAsTheyAreOnTheWire(t *testing.T) {
	type sample struct {
		Always   messages.Reason `json:"always" required:"true"`
		Nullable *int            `json:"nullable"`
		Size     *messages.Size  `json:"size,omitempty"`
		Rows     []string        `json:"rows,omitzero"`
		Wait     messages.Millis `json:"wait,omitempty" default:"5" doc:"how long"`
		Mode     string          `json:"mode,omitempty" enum:"a,b"`
		Hidden   int             `json:"-"`
	}
	always := field{"always", "Reason", ""}
	rows, mode := field{"rows", "list[str]", ""}, field{"mode", `Literal["a", "b"]`, ""}
	wait := field{"wait", "int", "(milliseconds) how long; by default 5"}
	for dir, want := range map[direction]object{
		fromDaemon: {
			"sample", []field{always, {"nullable", "int | None", ""}}, []field{{"size", "int", ""}, rows, wait, mode},
		},
		toDaemon: {
			"sampleParams", []field{always},
			[]field{{"nullable", "int", ""}, {"size", "int | str", ""}, rows, wait, mode},
		},
	} {
		if got := describeAPI(python()).objectOf(reflect.TypeFor[sample](), dir); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
