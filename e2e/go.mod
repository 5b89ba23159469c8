module github.com/jitscope/jitscope/e2e

go 1.26.0

require github.com/jitscope/jitscope v0.0.0

require github.com/klauspost/compress v1.21.0 // indirect

replace github.com/jitscope/jitscope => ../
