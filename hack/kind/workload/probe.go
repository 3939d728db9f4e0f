package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// probe gets the URL ten times a second, on a new connection each time, and prints a line for each result.
func probe(ctx context.Context, url string) {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for ctx.Err() == nil {
		response, err := client.Get(url)
		if err != nil {
			fmt.Println("failed:", err)
		} else {
			fmt.Println(response.Status)
			_ = response.Body.Close()
		}
		time.Sleep(100 * time.Millisecond)
	}
}
