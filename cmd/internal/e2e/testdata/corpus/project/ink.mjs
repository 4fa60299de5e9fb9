// Shows the Ink app that its argument names. Both take keys, but only the menu waits for them.
import { createElement as h, useEffect, useState } from 'react'
import { Box, Static, Text, render, useApp, useInput } from 'ink'

function menu() {
  const [chosen, choose] = useState(0)
  const { exit } = useApp()
  useInput((_, key) => (key.return ? exit() : choose(chosen + 1)))
  return ['red', 'green', 'blue'].map((name, i) => h(Text, { key: i }, i === chosen ? '> ' : '  ', name))
}

function tasks() {
  const [count, setCount] = useState(0)
  const { exit } = useApp()
  useInput(input => input === 'q' && exit())
  useEffect(() => void setTimeout(() => (count < 12 ? setCount(count + 1) : exit()), 150), [count])
  return [
    h(Static, { key: 'built', items: [...Array(count).keys()] }, n => h(Text, { key: n }, `built part ${n}`)),
    h(Box, { key: 'status', borderStyle: 'round', width: 40 }, h(Text, null, `${count} of 12`)),
  ]
}

render(h({ menu, tasks }[process.argv[2]]))
