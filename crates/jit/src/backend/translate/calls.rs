//! Calls of script, and returns.
//!
//! A call finds its callee's entry point as the interpreter's does, and from that the callee's machine code. So machine code holds
//! the address of no other function, and an edit can drop a callee without touching its callers. If either is missing, the call is
//! left to the interpreter, which links the callee and counts how often it runs.

use bpvm_ir::{In, Ins, Outs, Receiver};
use bpvm_object::raw::flag;
use bpvm_object::{Selector, WORD, offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Translator;
use super::objects::{VEC_LEN, VEC_START};
use super::words::each;
use crate::Start;
use crate::abi::{RESULT_WORDS, header};
use crate::backend::stubs::{Shape, TRUSTED};

/// A call that is being written.
struct Call {
    dst: Outs,
    /// Where it goes if the callee has no machine code.
    not_compiled: Block,
    /// Where it goes if the callee has stopped before its end.
    stopped: Block,
}

#[derive(Clone, Copy)]
enum Callee {
    Own,
    At(Value),
}

impl Translator<'_, '_> {
    pub(super) fn call(&mut self, dst: Outs, arguments: &[Ins]) {
        let call = self.prepare_call(dst);
        let callee = if self.own_place().calls_itself && self.job.start == Start::Call {
            Callee::Own
        } else {
            let instruction = self.address(self.last_instruction());
            let entry = self.load(instruction, self.layout.callee_of_call);
            self.code_at(entry, &call)
        };
        self.make_call(&call, callee, None, arguments);
        self.finish_call(call);
    }

    pub(super) fn call_method(&mut self, dst: Outs, receiver: Receiver, selector: Selector, arguments: &[Ins]) {
        let (object, call) = (self.object(receiver), self.prepare_call(dst));
        let selector = self.constant(selector.0.into());
        let entry = self.method_entry(object, selector, &call);
        let callee = self.code_at(entry, &call);
        self.make_call(&call, callee, Some(object), arguments);
        self.finish_call(call);
    }

    /// Each way in which the call can fail is left to the interpreter, since an `emit` goes on after that.
    pub(super) fn call_value(&mut self, dst: Outs, function: In, arguments: &[Ins]) {
        let (function, call) = (self.int(function), self.prepare_call(dst));
        let [closure, named, with_first, done] = [(); 4].map(|()| self.block());
        let [entry, first] = [(); 2].map(|()| self.builder.declare_var(I64));
        self.branch_unless(function, call.not_compiled);
        let receiver = self.branch_if_orphaned(function, call.not_compiled);
        let selector = self.builder.ins().uload32(TRUSTED, function, offsets::FUNCTION_SELECTOR as i32);
        let is_closure = self.has_flags(function, flag::CLOSURE);
        self.branch_if(is_closure, closure);
        self.branch_unless(receiver, named);

        let found = self.method_entry(receiver, selector, &call);
        self.builder.def_var(entry, found);
        self.builder.def_var(first, receiver);
        self.jump(with_first);

        self.enter(closure);
        let machine = self.machine();
        let found = self.entry_in(machine, self.layout.closures, selector, &call);
        self.builder.def_var(entry, found);
        self.builder.def_var(first, function);
        self.jump(with_first);

        self.enter(with_first);
        let (entry, first) = (self.builder.use_var(entry), self.builder.use_var(first));
        let callee = self.code_at(entry, &call);
        self.make_call(&call, callee, Some(first), arguments);
        self.jump(done);

        // The table has two entries for each name: the script's function, and then the host's.
        self.enter(named);
        let (machine, is_hosts) = (self.machine(), self.has_flags(function, flag::HOST));
        let scripts = self.builder.ins().ishl_imm_u(selector, 1);
        let hosts = self.add(scripts, 1);
        let key = self.builder.ins().select(is_hosts, hosts, scripts);
        let entry = self.entry_in(machine, self.layout.named_functions, key, &call);
        let callee = self.code_at(entry, &call);
        self.make_call(&call, callee, None, arguments);
        self.jump(done);

        self.enter(done);
        self.finish_call(call);
    }

    pub(super) fn return_words(&mut self, src: Ins) {
        let mut results = vec![self.builder.use_var(self.fuel)];
        if src.1 <= RESULT_WORDS {
            results.extend(each(src.0, src.1).map(|word| self.int(In(word))));
        } else {
            let target = self.load_register(header::RESULT);
            self.store_words(src, target, 0);
        }
        self.builder.ins().return_(&results);
    }

    fn prepare_call(&mut self, dst: Outs) -> Call {
        self.bodies.clear();
        Call { dst, not_compiled: self.cold_block(), stopped: self.cold_block() }
    }

    fn method_entry(&mut self, object: Value, selector: Value, call: &Call) -> Value {
        let class = self.load(object, offsets::SLOT_CLASS);
        self.entry_in(class, offsets::CLASS_USER_TABLE, selector, call)
    }

    /// The entry point, or 0, at an index of the table that is this far into `owner`.
    fn entry_in(&mut self, owner: Value, table: usize, index: Value, call: &Call) -> Value {
        let len = self.load(owner, table + VEC_LEN);
        let is_there = self.compare(IntCC::UnsignedGreaterThan, len, index);
        self.branch_unless(is_there, call.not_compiled);
        let start = self.load(owner, table + VEC_START);
        let place = self.element_address(start, index, WORD as u32);
        self.load(place, 0)
    }

    fn code_at(&mut self, entry: Value, call: &Call) -> Callee {
        self.branch_unless(entry, call.not_compiled);
        let code =
            self.builder.ins().load(I64, TRUSTED, entry, self.layout.code_of_entry[self.alertness as usize] as i32);
        self.branch_unless(code, call.not_compiled);
        Callee::At(code)
    }

    /// Pays for a call, and makes it. `first` is the word that comes before the arguments, if there is one.
    fn make_call(&mut self, call: &Call, callee: Callee, first: Option<Value>, arguments: &[Ins]) {
        self.burn(|this| {
            // The interpreter is going to pay for the call again.
            let fuel = this.builder.use_var(this.fuel);
            let refunded = this.add(fuel, 1);
            this.builder.def_var(this.fuel, refunded);
            this.jump(call.not_compiled);
        });
        let top = self.source.top;
        // The rest of the header is needed only if the interpreter takes the callee over.
        let instruction = self.address(self.last_instruction());
        self.store_register(top + header::CALL, instruction);
        self.store_register(top + header::CALLER, self.frame);
        let left = self.load_register(header::LEVELS_LEFT);
        let left = self.add(left, -i64::from(self.callee_levels().expect("it is a call")));
        self.store_register(top + header::LEVELS_LEFT, left);
        if call.dst.1 > RESULT_WORDS {
            self.point_at_result(call.dst);
        }

        let words = arguments.iter().flat_map(|&Ins(first, len)| each(first, len));
        let shape = Shape::new(first.iter().len() as u32 + words.clone().count() as u32, call.dst.1);
        let mut passed = vec![self.register_address(top), self.builder.use_var(self.fuel)];
        passed.extend(first);
        for (position, word) in (first.iter().len() as u32..).zip(words) {
            if position < shape.arguments {
                passed.push(self.int(In(word)));
            } else {
                let value = self.read(word);
                self.store_register(top + header::WORDS + position, value);
            }
        }
        let made = match callee {
            Callee::Own => self.builder.ins().call(self.own, &passed),
            Callee::At(code) => {
                let signature = self.builder.import_signature(shape.signature());
                self.builder.ins().call_indirect(signature, code, &passed)
            }
        };

        let results = self.builder.inst_results(made).to_vec();
        let has_stopped = self.compare_with(IntCC::SignedLessThan, results[0], 0);
        self.branch_if(has_stopped, call.stopped);
        self.builder.def_var(self.fuel, results[0]);
        for (position, word) in each(call.dst.0, call.dst.1).enumerate() {
            match results.get(1 + position) {
                Some(&bits) => self.write(word, bits),
                None => self.reload(word),
            }
        }
    }

    /// Writes the two ways out. Both leave the frame as the interpreter would have it during the call.
    fn finish_call(&mut self, Call { dst, not_compiled, stopped }: Call) {
        let next = self.block();
        self.jump(next);

        self.enter(not_compiled);
        for word in self.operands().0 {
            self.spill(word);
        }
        self.note_exit();
        self.jump(stopped);

        self.enter(stopped);
        for &word in &self.analysis.live[self.position + 1] {
            if !each(dst.0, dst.1).contains(&word) {
                self.spill(word);
            }
        }
        self.point_at_result(dst);
        let unwind = self.unwind();
        self.jump(unwind);
        self.enter(next);
    }

    fn point_at_result(&mut self, dst: Outs) {
        let result = self.register_address(if dst.1 == 0 { 0 } else { self.register(dst.0) });
        self.store_register(self.source.top + header::RESULT, result);
    }
}
