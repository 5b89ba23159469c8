module github.com/jitscope/jitscope/e2e

go 1.26.0
