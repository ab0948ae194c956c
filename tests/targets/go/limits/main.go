// limits stack|fault|filtered-fault
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"
)

func step_leaf()
func step_load()
func load()
func stackUsed() int

// It refuses mprotect, without which the probe can restore no site.
func installFilter() {
	const noNewPrivileges, filterMode, allow, refuse = 38, 2, 0x7fff0000, 0x50000
	rules := []syscall.SockFilter{
		{Code: syscall.BPF_LD | syscall.BPF_ABS}, // the call's number
		{Code: syscall.BPF_JMP | syscall.BPF_JEQ, K: syscall.SYS_MPROTECT, Jf: 1},
		{Code: syscall.BPF_RET, K: refuse | uint32(syscall.EPERM)},
		{Code: syscall.BPF_RET, K: allow},
	}
	filter := syscall.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	syscall.RawSyscall6(syscall.SYS_PRCTL, noNewPrivileges, 1, 0, 0, 0, 0)
	_, _, failure := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, filterMode,
		uintptr(unsafe.Pointer(&filter)))
	if failure != 0 {
		panic(failure)
	}
}

func fault() {
	defer func() {
		runtime.GC()
		text := make([]byte, 4096)
		runtime.Stack(text, false)
		fmt.Println(recover(), strings.Contains(string(text), "\nmain.load("),
			strings.Contains(string(text), "\nmain.main("))
	}()
	step_load()
}

func main() {
	runtime.LockOSThread()
	switch os.Args[1] {
	case "stack":
		fmt.Println(stackUsed())
	case "filtered-fault":
		installFilter()
		fallthrough
	default:
		fault()
	}
}
