// What could trip over a stub in Go's runtime. Each test prints what a plain run must print too.
package stress

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type node struct {
	left, right *node
	value       int
	row         [40]int
}

func grow(depth int) *node {
	if depth == 0 {
		return &node{value: 1}
	}
	return &node{left: grow(depth - 1), right: grow(depth - 1), value: depth}
}

func (tree *node) sum() int {
	if tree == nil {
		return 0
	}
	return tree.value + tree.left.sum() + tree.right.sum()
}

// Its pointer into the stack must follow each move.
func descend(depth int, total *int, bottom func()) {
	own := 0
	if depth == 0 {
		bottom()
	} else {
		descend(depth-1, &own, bottom)
	}
	*total += own + 1
}

func TestGoroutines(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	var total int64
	for number := 0; number < 3000; number++ {
		group.Add(1)
		go func(number int) {
			defer group.Done()
			// Each makes its first calls and its system calls at another depth.
			depth := 0
			descend(number%200, &depth, func() {
				text := fmt.Sprint(number, float64(number), []int{number})
				atomic.AddInt64(&total, int64(len(text)+grow(4).sum()))
				os.Stat("missing")
				runtime.Gosched()
			})
			atomic.AddInt64(&total, int64(depth))
		}(number)
	}
	group.Wait()
	pprof.StopCPUProfile()
	fmt.Println(total, profile.Len() > 0)
}

func TestRecursion(t *testing.T) {
	depth := 0
	descend(100000, &depth, runtime.GC)
	runtime.GC()
	fmt.Println(depth)
}

//go:noinline
func spin(stop *int32) {
	for atomic.LoadInt32(stop) == 0 {
	}
}

// Only a signal can stop it for the collector.
func TestPreemption(t *testing.T) {
	var stop int32
	go spin(&stop)
	for round := 0; round < 2; round++ {
		time.Sleep(time.Millisecond)
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
}

// These fault within their first bytes.

//go:noinline
func (tree *node) get() int { return tree.value }

//go:noinline
func (tree *node) set() { tree.value = 1 }

//go:noinline
func (tree *node) far() int { return tree.left.left.left.value }

//go:noinline
func (tree *node) same(other *node) bool {
	return tree.value == other.value && tree.row[0] == other.row[0]
}

//go:noinline
func (tree *node) wipe() { tree.row = [40]int{} }

//go:noinline
func call(function func()) { function() }

//go:noinline
func divide(above, below int) int { return above / below }

func failure(function func()) (text string) {
	defer func() {
		text = fmt.Sprint(recover())
		places := make([]uintptr, 10)
		frames := runtime.CallersFrames(places[:runtime.Callers(0, places)])
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			text += " " + frame.Function + ":" + strconv.Itoa(frame.Line)
		}
	}()
	function()
	return
}

func TestFaults(t *testing.T) {
	var none *node
	for _, function := range []func(){
		func() { none.get() }, none.set, func() { (&node{}).far() }, none.wipe,
		func() { none.same(none) }, func() { call(nil) }, func() { divide(1, 0) },
	} {
		// Before the site of a hot function is restored, and after.
		seen := map[string]int{}
		for round := 0; round < 600; round++ {
			seen[failure(function)]++
		}
		fmt.Println(seen)
	}
}

func TestLibrary(t *testing.T) {
	words := []string{"b", "c", "a"}
	reflect.ValueOf(sort.Strings).Call([]reflect.Value{reflect.ValueOf(words)})
	fmt.Printf("%v %x\n", words, sha256.Sum256([]byte("text")))
}

func TestChildren(t *testing.T) {
	var group sync.WaitGroup
	lines := make([]string, 8)
	for number := range lines {
		group.Add(1)
		go func(number int) {
			defer group.Done()
			output, err := exec.Command("echo", strconv.Itoa(number)).Output()
			lines[number] = fmt.Sprint(string(output), err)
		}(number)
	}
	group.Wait()
	fmt.Println(lines, exec.Command("/missing").Run(), exec.Command("false").Run())
}
