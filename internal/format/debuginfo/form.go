package debuginfo

// A form is the encoding of an attribute's value.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// Sizes of values that are not a number of bytes.
const (
	sizeLEB     = -1
	sizeOther   = -2 // a string, a block, or a form given in the entry
	sizeUnknown = -3
)

// A format is what the sizes of a unit's values depend on.
type format struct {
	version              uint16
	addrSize, offsetSize uint8
}

func (f format) size(of form) int8 {
	switch of {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return int8(f.addrSize)
	case formRefAddr:
		if f.version == 2 {
			return int8(f.addrSize)
		}
		return int8(f.offsetSize)
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return int8(f.offsetSize)
	case formSdata, formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx,
		formGNUAddrIndex, formGNUStrIndex:
		return sizeLEB
	case formString, formBlock, formBlock1, formBlock2, formBlock4, formExprloc, formIndirect:
		return sizeOther
	}
	return sizeUnknown
}

// A value is an attribute as it is stored. With form 0 it is absent.
type value struct {
	form form
	// n is the number, offset or index. For a string in place, it is the position in the cursor's data.
	n uint64
}

func (v value) present() bool { return v.form != 0 }

// value reads a value of the given form, whose size the format has given.
func (c *cursor) value(f format, of form, size int8) value {
	switch {
	case size >= 0:
		return value{of, c.fixed(uint8(size))}
	case of == formSdata:
		return value{of, uint64(c.sleb())}
	case size == sizeLEB:
		return value{of, c.uleb()}
	}
	v := value{of, uint64(c.pos)}
	switch of {
	case formString:
		c.text()
	case formBlock, formExprloc:
		c.skip(c.uleb())
	case formBlock1:
		c.skip(c.fixed(1))
	case formBlock2:
		c.skip(c.fixed(2))
	case formBlock4:
		c.skip(c.fixed(4))
	default:
		if actual := form(c.uleb()); of == formIndirect && actual != formIndirect {
			return c.value(f, actual, f.size(actual))
		}
		c.fail()
	}
	return v
}
