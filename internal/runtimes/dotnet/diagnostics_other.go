//go:build !linux

package dotnet

import "errors"

func turnOn(int32) (turnOff func() error, err error) { return nil, errors.ErrUnsupported }
