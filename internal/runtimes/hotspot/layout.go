package hotspot

// A layout has the fields that the reader uses. Where a field has several names, the newest comes first.
type layout struct {
	// excluded is 1 if compressed numbers avoid the byte 0.
	excluded uint64

	codeHeaps, codeHeap, arrayLength, arrayData       field
	heapMemory, heapSegments, segmentShift            field
	spaceLow, spaceHigh, blockUsed                    field
	blobName, blobSize, frameSize, frameComplete      field
	codeBegin, codeEnd                                field
	method, compileID, compileLevel                   field
	entryBCI, verifiedEntry, osrEntry                 field
	deoptHandler, deoptMethodHandle, originalPC       field
	immutableData, mutableData, relocationSize        field
	pcDescs, scopes, dependencies, metadata           field
	pcOffset, scopeOffset                             field
	constMethod, constants, methodFlags, bytecodeSize field
	nameIndex, signatureIndex                         field
	poolHolder, className, classPool                  field
	sourceInPool, sourceInClass                       field
	symbolLength, symbolBody                          field
	interpreter, queueBuffer, queueBegin, queueEnd    field
	codeletSize, codeletName, callStubReturn          field

	blockSize, pcDescSize, constMethodSize, poolSize uint64
}

func newLayout(t *tables, major uint64) (l layout) {
	const firstWithoutZeros = 20
	if major >= firstWithoutZeros {
		l.excluded = 1
	}
	l.addCodeCache(t)
	l.addCompiledMethods(t)
	l.addMethods(t)
	return l
}

func (l *layout) addCodeCache(t *tables) {
	l.codeHeap = t.optional("CodeCache::_heap")
	if !l.codeHeap.exists() {
		l.codeHeaps = t.need("CodeCache::_heaps")
		l.arrayLength = t.need("GrowableArrayBase::_len", "GenericGrowableArray::_len")
		l.arrayData = t.need("GrowableArray<int>::_data")
	}
	l.heapMemory, l.heapSegments = t.need("CodeHeap::_memory"), t.need("CodeHeap::_segmap")
	l.segmentShift = t.need("CodeHeap::_log2_segment_size")
	l.spaceLow, l.spaceHigh = t.need("VirtualSpace::_low"), t.need("VirtualSpace::_high")
	l.blockUsed, l.blockSize = t.need("HeapBlock::Header::_used"), t.size("HeapBlock")
	l.blobName, l.blobSize = t.need("CodeBlob::_name"), t.need("CodeBlob::_size")
	l.frameSize, l.frameComplete = t.need("CodeBlob::_frame_size"), t.need("CodeBlob::_frame_complete_offset")
	l.codeBegin = t.need("CodeBlob::_code_begin", "CodeBlob::_code_offset")
	l.codeEnd = t.need("CodeBlob::_code_end", "CodeBlob::_data_offset")
	l.interpreter, l.queueBuffer = t.need("AbstractInterpreter::_code"), t.need("StubQueue::_stub_buffer")
	l.queueBegin, l.queueEnd = t.need("StubQueue::_queue_begin"), t.need("StubQueue::_queue_end")
	l.codeletSize, l.codeletName = t.need("InterpreterCodelet::_size"), t.need("InterpreterCodelet::_description")
	l.callStubReturn = t.need("StubRoutines::_call_stub_return_address")
}

func (l *layout) addCompiledMethods(t *tables) {
	l.method = t.need("nmethod::_method", "CompiledMethod::_method")
	l.compileID, l.compileLevel = t.need("nmethod::_compile_id"), t.need("nmethod::_comp_level")
	l.entryBCI, l.osrEntry = t.need("nmethod::_entry_bci"), t.need("nmethod::_osr_entry_point")
	l.verifiedEntry = t.need("nmethod::_verified_entry_offset", "nmethod::_verified_entry_point")
	l.deoptHandler = t.need("nmethod::_deopt_handler_entry_offset", "nmethod::_deopt_handler_offset",
		"CompiledMethod::_deopt_handler_begin", "nmethod::_deoptimize_offset")
	l.deoptMethodHandle = t.optional("nmethod::_deopt_mh_handler_offset", "CompiledMethod::_deopt_mh_handler_begin",
		"nmethod::_deoptimize_mh_offset")
	l.originalPC = t.need("nmethod::_orig_pc_offset")
	l.immutableData, l.mutableData = t.optional("nmethod::_immutable_data"), t.optional("CodeBlob::_mutable_data")
	l.pcDescs = t.need("nmethod::_scopes_pcs_offset")
	l.scopes = t.need("nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin")
	if !l.immutableData.exists() {
		l.dependencies = t.need("nmethod::_dependencies_offset")
	}
	if l.mutableData.exists() {
		l.relocationSize = t.need("CodeBlob::_relocation_size")
	} else {
		l.metadata = t.need("nmethod::_metadata_offset")
	}
	l.pcOffset, l.scopeOffset = t.need("PcDesc::_pc_offset"), t.need("PcDesc::_scope_decode_offset")
	l.pcDescSize = t.size("PcDesc")
}

func (l *layout) addMethods(t *tables) {
	l.constMethod, l.constants = t.need("Method::_constMethod"), t.need("ConstMethod::_constants")
	l.methodFlags = t.need("ConstMethod::_flags._flags", "ConstMethod::_flags")
	l.bytecodeSize = t.need("ConstMethod::_code_size")
	l.nameIndex, l.signatureIndex = t.need("ConstMethod::_name_index"), t.need("ConstMethod::_signature_index")
	l.constMethodSize, l.poolSize = t.size("ConstMethod"), t.size("ConstantPool")
	l.poolHolder, l.className = t.need("ConstantPool::_pool_holder"), t.need("Klass::_name")
	l.classPool = t.need("InstanceKlass::_constants")
	l.sourceInPool = t.optional("ConstantPool::_source_file_name_index")
	l.sourceInClass = t.optional("InstanceKlass::_source_file_name_index")
	l.symbolLength, l.symbolBody = t.need("Symbol::_length"), t.need("Symbol::_body", "Symbol::_body[0]")
}
