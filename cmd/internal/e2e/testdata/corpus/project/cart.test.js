// The tests are slow, so that the runner redraws its summary many times.
for (let n = 0; n < 8; n++) test(`adds ${n}`, () => new Promise(resolve => setTimeout(resolve, 120)))
