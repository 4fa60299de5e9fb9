package e2e

import "testing"

func TestCoreSaysThatAServiceHasMoreOutputWithoutTheHistory(t *testing.T) {
	t.Parallel()
	a := startDaemon(t, withoutHistory()).coreAgent()
	a.expect("serve", command("seq 9000; printf up; exec sleep 300", `"name":"web"`, `"pattern":"up"`), "reason=ready…")
	const first = "next_offset=… size=52895\nnote: For more, make this call with offset ….\n--- output\n1\n2\n…"
	a.expect("output", `{"service":"web","offset":0}`, first)
	a.expect("output", `{"service":"web","grep":"[0-9]"}`, first)
	a.expect("output", `{"service":"web"}`, "next_offset=52895 size=52895\nnote: This is the end.…\n9000\nup")
}
