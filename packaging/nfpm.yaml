# The .deb and the .rpm. packaging/build puts the sources in one folder, and runs nfpm there.
name: jitscope
arch: ${ARCH}
version: ${VERSION}
section: devel
maintainer: The jitscope authors
homepage: https://github.com/jitscope/jitscope
license: MIT
description: |-
  Profiler for JIT-compiled programs
  Records Node, Python, Java, .NET and other runtimes, or reads what perf recorded,
  and shows whole, named stacks through JIT, native and kernel code.
rpm:
  buildhost: localhost
contents:
  - {src: jitscope, dst: /usr/bin/jitscope}
  - {src: jitlog.h, dst: /usr/include/jitlog.h}
  - {src: man/*.1.gz, dst: /usr/share/man/man1/}
  - {src: doc, dst: /usr/share/doc/jitscope, type: tree}
  - {src: LICENSE, dst: /usr/share/doc/jitscope/copyright}
  - {src: completion.bash, dst: /usr/share/bash-completion/completions/jitscope}
  - {src: completion.fish, dst: /usr/share/fish/vendor_completions.d/jitscope.fish}
  - {src: completion.zsh, dst: /usr/share/zsh/vendor-completions/_jitscope, packager: deb}
  - {src: completion.zsh, dst: /usr/share/zsh/site-functions/_jitscope, packager: rpm}
