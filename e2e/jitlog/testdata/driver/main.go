//go:build linux

// Command driver calls package jitlog as its standard input tells it to, and
// answers each line with "ok", "ok VALUE" or "error WHY". ../driver.c does the
// same with jitlog.h. Texts and bytes are in hex after an x; numbers are decimal.
package main

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/jitscope/jitscope/jitlog"
)

var (
	logs  [8]*jitlog.Log
	funcs [1024]jitlog.Func
	steps []jitlog.Step
	words []string
)

func word() string {
	w := words[0]
	words = words[1:]
	return w
}

func number() int {
	n, _ := strconv.Atoi(word())
	return n
}

func text() string {
	b, _ := hex.DecodeString(word()[1:])
	return string(b)
}

// storm has each thread load and move copies of a function, at addresses of their own.
func storm(slots, threads, count int, model jitlog.Func) error {
	var running sync.WaitGroup
	errs := make([]error, threads)
	for t := range threads {
		running.Go(func() {
			for i := 0; i < count && errs[t] == nil; i++ {
				f, log := model, logs[t%slots]
				f.Addr = uintptr((t+1)<<32 + i<<12)
				err := log.Load(&f)
				f.Addr += 0x800
				errs[t] = errors.Join(err, log.Move(&f))
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

func obey(command string) (value string, err error) {
	switch command {
	case "open":
		slot := number()
		logs[slot], err = jitlog.Open(jitlog.Options{Mode: jitlog.Mode(number()), Dir: text(), Env: text()})
		return strconv.FormatBool(logs[slot].Enabled()), err
	case "func":
		id := number()
		funcs[id] = jitlog.Func{
			Name: text(), Addr: uintptr(number()), Code: []byte(text()), File: text(), Room: number(),
		}
	case "line":
		f := &funcs[number()]
		f.Lines = append(f.Lines, jitlog.Line{Offset: number(), Line: number(), File: text()})
	case "tier":
		f := &funcs[number()]
		f.Tier = text()
	case "inline":
		f := &funcs[number()]
		f.Inlined = append(f.Inlined, jitlog.Inline{
			Name: text(), Start: number(), End: number(), CallLine: number(), CallFile: text(),
		})
	case "unload":
		err = logs[number()].Unload(&funcs[number()])
	case "step":
		steps = append(steps, jitlog.Step{End: number(), Op: jitlog.Op(number()), Reg: number(), N: number()})
	case "table":
		f := &funcs[number()]
		f.Unwind, err = jitlog.Frame{
			Arch: jitlog.Arch(number()), Pointer: number() != 0, Size: number(), Steps: steps,
		}.AppendTable(nil, f.Code)
		steps = nil
		return hex.EncodeToString(f.Unwind), err
	case "load":
		err = logs[number()].Load(&funcs[number()])
	case "loadall":
		err = logs[number()].LoadAll(funcs[:number()])
	case "move":
		log, f := logs[number()], &funcs[number()]
		f.Addr = uintptr(number())
		err = log.Move(f)
	case "close":
		err = logs[number()].Close()
	case "storm":
		err = storm(number(), number(), number(), funcs[0])
	case "limit":
		n := uint64(number())
		err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: n, Max: n})
	case "mark":
		var fd int
		fd, err = syscall.Open(text(), syscall.O_RDONLY, 0)
		if err == nil {
			_, err = syscall.Mmap(fd, 0, 1, syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
		}
	case "pid":
		return strconv.Itoa(os.Getpid()), nil
	default:
		panic(command)
	}
	return "", err
}

func main() {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		words = strings.Fields(lines.Text())
		if value, err := obey(word()); err != nil {
			fmt.Printf("error %q\n", err)
		} else {
			fmt.Println("ok", value)
		}
	}
}
