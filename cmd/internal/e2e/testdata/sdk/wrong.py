"""mypy --strict fails on an ignore that is not needed, so it must reject each of these lines."""

import deskbrid

client = deskbrid.Client()
client.process_run()  # type: ignore[call-arg]
client.process_run("ls", timeout_ms=1)  # type: ignore[call-arg]
client.process_run("ls", args="-l")  # type: ignore[arg-type]
client.process_run("ls", limits={"memroy": "1GB"})  # type: ignore[arg-type]
client.process_read(1, stream="stdin")  # type: ignore[arg-type]
client.subscribe("process.exit")  # type: ignore[arg-type]
client.terminal_take("work")  # type: ignore[attr-defined]

ran = client.process_run("ls")
print(ran["output"])  # type: ignore[typeddict-item]
print(ran["exit_code"] + 1)  # type: ignore[operator]
print(ran["reason"] == "exited")  # type: ignore[comparison-overlap]
print(client.terminal_list()["sessions"][0]["foreground"]["pid"])  # type: ignore[index]
print(client.subscribe().next_event()["event"] == "exited")  # type: ignore[comparison-overlap]
print(deskbrid.DeskbridError({}).code == "notfound")  # type: ignore[comparison-overlap]
