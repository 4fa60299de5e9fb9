// Asks the question that its argument names, and prints the answer.
import { createInterface } from 'node:readline/promises'
import { setTimeout as sleep } from 'node:timers/promises'

const inquirer = () => import('@inquirer/prompts')
const clack = () => import('@clack/prompts')
const choices = ['red', 'green', 'blue']
const options = values => values.map(value => ({ value }))

const questions = {
  timer() {
    setInterval(() => {}, 200)
    return createInterface(process.stdin, process.stdout).question('Name: ')
  },
  'inquirer-input': async () => (await inquirer()).input({ message: 'Name' }),
  'inquirer-select': async () => (await inquirer()).select({ message: 'Colour', choices }),
  'inquirer-password': async () => (await inquirer()).password({ message: 'Password', mask: true }),
  'inquirer-confirm': async () => (await inquirer()).confirm({ message: 'Revoke the old token?' }),
  'clack-text': async () => (await clack()).text({ message: 'Name' }),
  'clack-select': async () => (await clack()).select({ message: 'Colour', options: options(choices) }),
  'clack-password': async () => (await clack()).password({ message: 'Enter your API token' }),
  'clack-login': async () => (await clack()).select({ message: 'Log in with', options: options(['Browser', 'Password']) }),
  async 'clack-after-spinner'() {
    const { spinner, confirm } = await clack()
    const fetching = spinner()
    fetching.start('Fetching')
    await sleep(1500)
    fetching.stop('Fetched')
    return confirm({ message: 'Install?' })
  },
  prompts: async () => (await (await import('prompts')).default({ type: 'confirm', name: 'a', message: 'Overwrite?' })).a,
  enquirer: async () => new (await import('enquirer')).default.MultiSelect({ message: 'Colours', choices }).run(),
}
console.log(`got ${await questions[process.argv[2]]()}`)
process.exit()
