// Package all lists the runtimes that jitscope knows.
package all

import (
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/runtimes/cpython"
	"github.com/jitscope/jitscope/internal/runtimes/dotnet"
	"github.com/jitscope/jitscope/internal/runtimes/erlang"
	"github.com/jitscope/jitscope/internal/runtimes/gdbjit"
	"github.com/jitscope/jitscope/internal/runtimes/hotspot"
	"github.com/jitscope/jitscope/internal/runtimes/javascriptcore"
	"github.com/jitscope/jitscope/internal/runtimes/jitlog"
	"github.com/jitscope/jitscope/internal/runtimes/julia"
	"github.com/jitscope/jitscope/internal/runtimes/luajit"
	"github.com/jitscope/jitscope/internal/runtimes/mono"
	"github.com/jitscope/jitscope/internal/runtimes/numba"
	"github.com/jitscope/jitscope/internal/runtimes/pcre"
	"github.com/jitscope/jitscope/internal/runtimes/php"
	"github.com/jitscope/jitscope/internal/runtimes/postgres"
	"github.com/jitscope/jitscope/internal/runtimes/pypy"
	"github.com/jitscope/jitscope/internal/runtimes/qemu"
	"github.com/jitscope/jitscope/internal/runtimes/ruby"
	"github.com/jitscope/jitscope/internal/runtimes/spidermonkey"
	v8 "github.com/jitscope/jitscope/internal/runtimes/v8"
	"github.com/jitscope/jitscope/internal/runtimes/wasmer"
	"github.com/jitscope/jitscope/internal/runtimes/wazero"
)

// Runtimes returns the list. Those with distinctive prefixes come first, since the first grammar that fits wins.
func Runtimes() runtimes.List {
	return runtimes.List{
		v8.Runtime, cpython.Runtime, spidermonkey.Runtime, javascriptcore.Runtime, php.Runtime, julia.Runtime,
		pcre.Runtime, postgres.Runtime, pypy.Runtime, wasmer.Runtime, numba.Runtime, luajit.Runtime,
		qemu.System, qemu.Runtime, gdbjit.Runtime,
		ruby.Runtime, wazero.Runtime, dotnet.Runtime, erlang.Runtime, mono.Runtime, hotspot.Runtime, jitlog.Runtime,
		v8.Deno,
	}
}
