//! The last step: words become registers, labels become distances, and each instruction gets its handler.

use std::cell::Cell;
use std::sync::Arc;

use bpvm_bytecode::Reg;
use bpvm_jit::abi::MOST_FRAME_WORDS;
use bpvm_jit::{Source, Start};
use bpvm_object::{Heap, Kind, TypeId};
use hashbrown::HashMap;

use super::allocate::{Allocation, allocate};
use super::check::{Operands, check};
use super::{Code, Node};
use crate::exec::stack::UNCHECKED_WORDS;
use crate::ir::{self, Dataflow, Ir, ResultVar, Site, Var};
use crate::link::Linked;
use crate::link::cache::Version;
use crate::link::lower::does_nothing;
use crate::link::tiers::{Compilable, Gate};
use crate::op::{Address, HEADER, Instruction, Op, Routine, Top, TypedRegister};
use crate::{Machine, runtime};

/// Code with gates must not be run unless it has turned out [compilable](Linked::compilable).
pub fn emit(mut code: Code, ir: Ir, version: Version, machine: &Machine) -> Linked {
    resolve_labels(&mut code);
    let Allocation { registers, top, mut references } = allocate(&mut code, &ir);
    let before = Operands::of(&mut code.nodes);
    // Every call writes a receiver and two words, whether it has them or not.
    let mut frame_words = top + HEADER + 3;
    for node in &mut code.nodes {
        node.each_run(|_, first, len| {
            *first = registers[*first as usize];
            frame_words = frame_words.max(*first + len);
        });
    }
    let after = Operands::of(&mut code.nodes);

    let mut nodes = vec![Node::new(Op::Header { owner: Address::NULL, code: [0; 2] }, Site::default())];
    if frame_words > UNCHECKED_WORDS {
        nodes.push(Node::new(Op::Reserve { words: frame_words }, Site::default()));
    }
    let prologue = nodes.len() as u32;
    nodes.append(&mut code.nodes);
    for live in &mut references {
        (live.first, live.last) = (live.first + prologue, live.last + prologue);
    }

    // Instructions point at these routines, so the vector gets all of its room now and never moves.
    let mut routines = Vec::with_capacity(nodes.iter().filter(|node| matches!(node.op, Op::Runtime { .. })).count());
    let mut callees = HashMap::new();
    let gates = make_gates(&mut nodes, machine.warm_up());
    let typed = |var: Var| TypedRegister {
        register: var.first,
        ty: var.ty,
        is_reference: machine.heap.type_info(var.ty).is_reference(),
        floats: float_count(&machine.heap, var.ty).unwrap_or(0),
    };
    for (position, node) in nodes.iter_mut().enumerate() {
        if let Some(branch) = node.op.branch() {
            branch.to = (branch.to + prologue as i32 - position as i32) * size_of::<Instruction>() as i32;
        }
        if let Some(end) = node.op.top() {
            *end = Top(top);
        }
        match (&mut node.op, &ir.nodes[node.origin as usize].op) {
            (Op::Runtime { routine, .. }, ir::Op::Runtime { call, .. }) => {
                routines.push(Routine {
                    can_retry: call.can_retry(),
                    function: runtime::native_function((**call).clone(), &ir.roots, machine),
                    arguments: node.arguments.iter().copied().map(typed).collect(),
                    result: node.result.map(|ResultVar(var)| typed(var)),
                });
                *routine = Address::of(&routines[routines.len() - 1]);
            }
            // A reload looks for the values of a closure only if some code can have made one.
            (&mut Op::NewClosure { selector, .. }, _) => machine.heap.note_named_by_a_value(selector),
            (Op::Call { .. }, ir::Op::Call { target, .. }) => _ = callees.insert(position, target.clone()),
            _ => {}
        }
    }
    let instruction =
        |position: usize| Instruction::before(nodes[position].op, nodes.get(position + 1).map(|next| &next.op));
    let running = nodes.iter().zip(0..).flat_map(|(node, call)| node.running.0.iter().map(move |own| (call, own.0)));
    let place = |&(local, var): &(Reg, Var)| (local, typed(Var { first: registers[var.first as usize], ..var }));
    let mut linked = Linked {
        version,
        does_nothing: does_nothing(&ir.function),
        takes_only_dt: ir.function.runs_on_object() && ir.params == [TypeId::FLOAT] && !ir.function.is_async,
        function: ir.function.clone(),
        params: ir.params.into(),
        result: ir.result,
        argument_words: ir.argument_words,
        record_types: ir.record_types,
        top,
        pinned: ir.pinned.iter().flatten().map(place).collect(),
        ops: (0..nodes.len()).map(instruction).map(Cell::new).collect(),
        sites: nodes.iter().map(|node| (node.site, node.arithmetic_site)).collect(),
        scopes: ir.scopes,
        references,
        running: running.collect(),
        callees,
        polls: Default::default(),
        compilable: None,
        trampolines: Cell::default(),
        _held: (routines, ir.roots),
    };
    check(&linked, &code.words, Ir::FIRST_ARGUMENT, &before, &after);
    if !gates.is_empty() && frame_words <= MOST_FRAME_WORDS {
        let Ir { function, nodes: ir_nodes, words, argument_words, labels, .. } = ir;
        let source = Source { function, nodes: ir_nodes, words, argument_words, labels, registers, top };
        let origins = nodes.iter().map(|node| node.origin).collect();
        linked.compilable = Some(Compilable { source: Arc::new(source), origins, gates, asker: Cell::default() });
    }
    linked
}

/// Points each gate instruction at a state of its own. The vector gets all of its room at once, so those never move.
fn make_gates(nodes: &mut [Node], countdown: u32) -> Vec<Gate> {
    let mut gates = Vec::with_capacity(nodes.iter().filter(|node| matches!(node.op, Op::Gate { .. })).count());
    for node in nodes {
        if let Op::Gate { gate } = &mut node.op {
            let start = if gates.is_empty() { Start::Call } else { Start::Loop(node.origin as usize) };
            *gate = Address::of(gates.push_mut(Gate::new(start, countdown)));
        }
    }
    gates
}

/// Takes the labels out, and points each branch at a position.
fn resolve_labels(code: &mut Code) {
    let (mut positions, mut kept) = (vec![0; code.labels as usize], 0);
    for node in &code.nodes {
        match node.op {
            Op::Label { label } => positions[label as usize] = kept,
            Op::Nothing {} => {}
            _ => kept += 1,
        }
    }
    code.nodes.retain(|node| !matches!(node.op, Op::Label { .. } | Op::Nothing {}));
    // A label that nothing reaches may be the last thing in a function.
    code.nodes.push(Node::new(Op::Unreachable {}, Site::default()));
    for branch in code.nodes.iter_mut().filter_map(|node| node.op.branch()) {
        branch.to = positions[branch.to as usize];
    }
}

/// There is none for a type that holds anything but floats, or only one, or a great many.
fn float_count(heap: &Heap, ty: TypeId) -> Option<u16> {
    const MOST: usize = 64;
    let info = heap.type_info(ty);
    let mut unseen = (2..=MOST).contains(&info.words()).then(|| vec![ty])?;
    while let Some(part) = unseen.pop() {
        match heap.type_info(part) {
            _ if part == TypeId::FLOAT => {}
            // A struct with no fields may still take room.
            part if matches!(part.kind, Kind::Struct) && !part.structure().own_properties().is_empty() => {
                unseen.extend(part.structure().own_properties().iter().map(|field| field.ty));
            }
            _ => return None,
        }
    }
    u16::try_from(info.words()).ok()
}
