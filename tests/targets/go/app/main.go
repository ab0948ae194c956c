package main

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"example.com/app/busy"
	_ "example.com/app/idle"
)

//go:noinline
func step_compute() { busy.Spin(60 * time.Millisecond) }

//go:noinline
func step_wait() {
	for left := syscall.NsecToTimespec(60e6); syscall.Nanosleep(&left, &left) != nil; {
	}
}

//go:noinline
func step_crash(none *int) int { return *none }

func main() {
	step_compute()
	step_wait()
	_, err := os.Stat("missing")
	fmt.Println(err)
	if len(os.Args) > 1 {
		step_crash(nil)
	}
}
