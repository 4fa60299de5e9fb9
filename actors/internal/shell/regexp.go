package shell

import (
	"regexp"
	"sync"
)

// lazyRegexp compiles a pattern when it is first used. The command line is in the same program, and would otherwise
// compile them all at each call.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
