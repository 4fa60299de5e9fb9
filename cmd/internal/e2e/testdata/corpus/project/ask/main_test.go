package main

import (
	"fmt"
	"time"
)

func Example() {
	time.Sleep(2 * time.Second)
	fmt.Println("awake")
	// Output: awake
}
