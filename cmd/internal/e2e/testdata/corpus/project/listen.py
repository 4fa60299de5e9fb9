"""Works for 3 s, and meanwhile listens to the terminal as its argument says."""
import os, select, sys, threading, time

if sys.argv[1] == "thread":
    threading.Thread(target=os.read, args=(0, 1), daemon=True).start()
    time.sleep(3)
else:
    for step in range(12):
        print(f"step {step} of 12; Enter cancels")
        select.select([0], [], [], 0.25)
print("finished")
