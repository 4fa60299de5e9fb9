// Shows the spinner that its argument names, for 2 s.
import { createInterface } from 'node:readline/promises'
import { setTimeout as sleep } from 'node:timers/promises'

const kind = process.argv[2]
if (kind === 'answered') {
  const lines = createInterface(process.stdin, process.stdout)
  await lines.question('Deploy? ')
  lines.close()
}
const spinner = kind === 'clack' ? (await import('@clack/prompts')).spinner() : (await import('ora')).default()
spinner.start('Building')
await sleep(2000)
spinner[kind === 'clack' ? 'stop' : 'succeed']('Built')
