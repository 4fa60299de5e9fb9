// Redraws a block of four progress bars.
import { setTimeout as sleep } from 'node:timers/promises'
import { MultiBar } from 'cli-progress'

const block = new MultiBar({ format: '{name} {bar} {percentage}%', fps: 30 })
const bars = [1, 2, 3, 4].map(n => block.create(20, 0, { name: `file${n}` }))
for (let step = 0; step < 20; step++) {
  await sleep(50)
  bars.forEach(bar => bar.increment())
}
block.stop()
