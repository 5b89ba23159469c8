module github.com/jitscope/jitscope/e2e

go 1.26.0

require github.com/jitscope/jitscope v0.0.0

require golang.org/x/sys v0.51.0 // indirect

require (
	github.com/chromedp/cdproto v0.162.1
	github.com/chromedp/chromedp v0.24.8
	github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
	github.com/klauspost/compress v1.21.0 // indirect
)

replace github.com/jitscope/jitscope => ../
