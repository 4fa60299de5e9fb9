#!/usr/bin/env node
setTimeout(() => console.log("tool finished"), 1500)
