package messages

import "strings"

// synonyms are what other tools call our parameters.
var synonyms = map[string]string{
	"cmd": "command", "shell": "command", "argv": "args", "arguments": "args",
	"workdir": "cwd", "dir": "cwd", "input": "data", "text": "data", "columns": "cols",
}

// Nearest returns the name that a misspelt word most likely stands for, or "".
func Nearest(word string, names []string) string {
	if len(word) > 64 {
		return ""
	}
	word = strings.ToLower(word)
	best, bestCost := "", min(len(word)/3, 2)+1
	for _, name := range names {
		cost := distance(word, name)
		if synonyms[word] == name || strings.HasPrefix(word, name+"_") || strings.HasSuffix(word, "_"+name) {
			cost = 1
		}
		if cost < bestCost {
			best, bestCost = name, cost
		}
	}
	return best
}

// distance is Levenshtein's, over bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
