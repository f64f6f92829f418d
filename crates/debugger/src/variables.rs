//! The tree of variables. Looking at it runs no script, so it shows what a property stores and not what its getter gives.

use std::ops::Range;

use bpvm_bytecode::{Name, written_name};
use bpvm_object::{Heap, MapSlot, Object, ParkedKey, Root, Value};
use bpvm_vm::Machine;
use dapts::{Scope, ScopePresentationHint, Variable, VariablesArguments, VariablesArgumentsFilter};

use crate::Result;
use crate::calls::Call;
use crate::places::{Base, Place, block_of, globals, root};

/// How much of a value is shown on its line.
const SUMMARY_BYTES: usize = 200;
/// The most elements or entries in one answer. A client that pages can get at all of them.
const MOST_ITEMS: usize = 10_000;

/// The nodes that the client has been given references to. A reference is a position here, plus one.
#[derive(Default)]
pub(crate) struct Variables(Vec<Parent>);

struct Parent {
    node: Node,
    /// The call that it was reached from, in which a new value is evaluated.
    call: Option<Call>,
}

#[derive(Clone)]
enum Node {
    Locals,
    Globals,
    Value(Place),
    /// The properties of an object that the class of this name declares.
    Part(Root, Name),
    /// What is parked with an object.
    Parked(Root),
}

type Children = Vec<(String, Node)>;

impl Variables {
    pub fn scopes(&mut self, call: Option<Call>) -> Vec<Scope> {
        let has_locals = call.is_some();
        let mut scope = |name: &str, node, presentation_hint| Scope {
            name: name.into(),
            presentation_hint,
            variables_reference: self.add(node, call.clone()),
            expensive: false,
            named_variables: None,
            indexed_variables: None,
            source: None,
            line: None,
            column: None,
            end_line: None,
            end_column: None,
        };
        let locals = has_locals.then(|| scope("Locals", Node::Locals, Some(ScopePresentationHint::Locals)));
        locals.into_iter().chain([scope("Globals", Node::Globals, None)]).collect()
    }

    pub fn list(&mut self, machine: &Machine, wanted: &VariablesArguments) -> Result<Vec<Variable>> {
        let parent = self.get(wanted.variables_reference)?;
        let is_indexed = matches!(&parent.node, Node::Value(place) if item_count(&place.read(machine)?).is_some());
        if wanted.filter.as_ref().is_some_and(|filter| (*filter == VariablesArgumentsFilter::Indexed) != is_indexed) {
            return Ok(Vec::new());
        }
        let start = wanted.start.unwrap_or(0) as usize;
        let count = wanted.count.filter(|&count| count > 0).map_or(MOST_ITEMS, |count| MOST_ITEMS.min(count as usize));
        let (children, call) = (parent.children(machine, start..start.saturating_add(count))?, parent.call.clone());
        children.into_iter().map(|(name, node)| self.describe_node(machine, name, node, call.clone())).collect()
    }

    /// The place of a variable, and the call that it was reached from.
    pub fn find(&self, machine: &Machine, reference: u32, name: &str) -> Result<(Place, Option<Call>)> {
        let parent = self.get(reference)?;
        let index = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse::<usize>().ok());
        let is_array = matches!(&parent.node, Node::Value(place) if matches!(place.read(machine)?, Value::Array(_)));
        let range = index.filter(|_| is_array).map_or(0..usize::MAX, |index| index..index.saturating_add(1));
        let mut children = parent.children(machine, range)?;
        // A property is also found directly under its object, without the class that declares it.
        for (_, part) in children.clone().into_iter().filter(|(_, node)| matches!(node, Node::Part(..))) {
            children.extend(Parent { node: part, call: None }.children(machine, 0..usize::MAX)?);
        }
        let place = children.into_iter().find_map(|(own, node)| match node {
            Node::Value(place) if own == name => Some(place),
            _ => None,
        });
        Ok((place.ok_or_else(|| format!("there is no variable `{name}`"))?, parent.call.clone()))
    }

    pub fn describe(&mut self, machine: &Machine, name: String, place: Place, call: Option<Call>) -> Result<Variable> {
        self.describe_node(machine, name, Node::Value(place), call)
    }

    fn describe_node(&mut self, machine: &Machine, name: String, node: Node, call: Option<Call>) -> Result<Variable> {
        let heap = machine.heap();
        let (value, ty, items, has_children) = match &node {
            Node::Value(place) => match place.read(machine) {
                Ok(value) => {
                    let ty = place
                        .declared_type(machine)?
                        .map_or_else(|| heap.typing().type_name_of(&value), |ty| ty.to_string());
                    (summary(heap, &value), Some(ty), item_count(&value), has_parts(&value))
                }
                Err(reason) => (format!("({reason})"), None, None, false),
            },
            _ => (summary_of_group(machine, &node)?, None, None, true),
        };
        Ok(Variable {
            name,
            value,
            ty,
            variables_reference: if has_children { self.add(node, call) } else { 0 },
            indexed_variables: items.map(|count| count.min(i32::MAX as usize) as u32),
            named_variables: None,
            evaluate_name: None,
            presentation_hint: None,
            memory_reference: None,
            declaration_location_reference: None,
            value_location_reference: None,
        })
    }

    fn add(&mut self, node: Node, call: Option<Call>) -> u32 {
        self.0.push(Parent { node, call });
        self.0.len() as u32
    }

    fn get(&self, reference: u32) -> Result<&Parent> {
        let parent = reference.checked_sub(1).and_then(|position| self.0.get(position as usize));
        parent.ok_or_else(|| "the variable is from an earlier stop".into())
    }
}

impl Parent {
    /// `range` chooses among the elements or entries, if it has those, and otherwise among all its children.
    fn children(&self, machine: &Machine, range: Range<usize>) -> Result<Children> {
        let heap = machine.heap();
        let all = match &self.node {
            Node::Locals => locals(heap, self.call.as_ref())?,
            Node::Globals => {
                let names = globals(heap)?.structure().own_properties().iter().map(|global| global.name());
                // The REPL has globals of its own, which nobody has declared.
                names
                    .filter(|name| !name.starts_with('<'))
                    .map(|name| child(&**name, Base::Global(name.clone())))
                    .collect()
            }
            Node::Part(object, class) => {
                let declared =
                    block_of(heap, object)?.structure().declarations().filter(|(owner, _)| owner.name() == class);
                declared
                    .map(|(_, it)| child(it.written_name(), Base::Property(object.clone(), it.name().clone())))
                    .collect()
            }
            Node::Parked(object) => fixed(heap, heap.object_in(object).list_parked())?,
            Node::Value(place) => match place.read(machine)? {
                value @ (Value::Array(_) | Value::Map(_)) => return items(heap, &value, range),
                Value::Object(object) => parts(heap, object)?,
                value => fields(heap, place, &value)?,
            },
        };
        Ok(all.into_iter().skip(range.start).take(range.len()).collect())
    }
}

pub(crate) fn summary(heap: &Heap, value: &Value<'_>) -> String {
    value.quote_start(heap.typing(), SUMMARY_BYTES)
}

/// The start of what a group holds, so that most properties can be read without opening it.
fn summary_of_group(machine: &Machine, group: &Node) -> Result<String> {
    let mut shown = Vec::<String>::new();
    for (name, node) in (Parent { node: group.clone(), call: None }).children(machine, 0..usize::MAX)? {
        if shown.iter().map(String::len).sum::<usize>() > SUMMARY_BYTES {
            shown.push("…".into());
            break;
        }
        if let Node::Value(place) = node {
            shown.extend(place.read(machine).map(|value| format!("{name}: {}", summary(machine.heap(), &value))));
        }
    }
    Ok(shown.join(", "))
}

fn item_count(value: &Value<'_>) -> Option<usize> {
    match value {
        Value::Array(array) => Some(array.len()),
        Value::Map(map) if map.has_parked() => Some(map.slots().count()),
        Value::Map(map) => Some(map.len()),
        _ => None,
    }
}

fn has_parts(value: &Value<'_>) -> bool {
    match value {
        Value::Object(object) => {
            let has_properties = object.block().is_ok_and(|block| block.structure().properties().next().is_some());
            !bpvm_vm::is_task(*object) && (has_properties || object.has_parked())
        }
        Value::Struct(fields) | Value::DataVariant(fields) => fields.fields().len() > 0 || fields.parked().is_some(),
        Value::Function(function) => function.captures().is_some_and(|captures| captures.fields().len() > 0),
        _ => item_count(value).is_some_and(|count| count > 0),
    }
}

fn child(name: impl Into<String>, place: impl Into<Place>) -> (String, Node) {
    (name.into(), Node::Value(place.into()))
}

fn fixed<'h>(heap: &Heap, values: impl IntoIterator<Item = (String, Value<'h>)>) -> Result<Children> {
    values.into_iter().map(|(name, value)| Ok(child(name, Place::fixed(root(heap, &value)?)))).collect()
}

fn locals(heap: &Heap, call: Option<&Call>) -> Result<Children> {
    if let Some(Call::Stalled(handle, depth)) = call {
        let own =
            heap.object_in(handle).parked().values.into_iter().filter_map(|parked| match (parked.key, parked.value) {
                (ParkedKey::Local(own, name), _) if own != *depth || name.part.is_some() => None,
                (ParkedKey::Local(_, name), Value::Array(cell)) if name.is_cell => {
                    Some((name.variable.to_string(), cell.get(0)?))
                }
                (ParkedKey::Local(_, name), value) => Some((name.variable.to_string(), value)),
                _ => None,
            });
        return fixed(heap, own);
    }
    let named = |local: crate::calls::Local| {
        let name = if local.is_shadowed { format!("{} (shadowed)", local.name) } else { local.name.to_string() };
        child(name, Base::Local(local))
    };
    Ok(call.map(Call::locals).unwrap_or_default().into_iter().map(named).collect())
}

/// A group for each class of an object that declares a property, its own first, and one for what is parked.
fn parts(heap: &Heap, object: Object<'_>) -> Result<Children> {
    let handle = root(heap, &Value::Object(object))?;
    let classes = block_of(heap, &handle)?.structure().chain().filter(|class| !class.own_properties().is_empty());
    let mut parts = Vec::from_iter(
        classes.map(|class| (class.name().to_string(), Node::Part(handle.clone(), class.name().clone()))),
    );
    if !object.list_parked().is_empty() {
        parts.push(("(parked)".into(), Node::Parked(handle)));
    }
    Ok(parts)
}

/// Those of a struct or a variant, or what a closure has captured.
fn fields(heap: &Heap, place: &Place, value: &Value<'_>) -> Result<Children> {
    if let Value::Function(function) = value
        && let Some(captures) = function.captures()
    {
        let names = captures.structure().own_properties().iter().map(|capture| capture.name().to_string());
        return fixed(heap, names.zip(captures.fields()));
    }
    let Some(fields) = value.fields() else { return Ok(Vec::new()) };
    let own =
        fields.structure().own_properties().iter().map(|field| child(field.written_name(), place.field(field.name())));
    let parked =
        fields.parked_values().into_iter().map(|it| (format!("{} (parked)", written_name(&it.key.spell())), it.value));
    Ok(own.chain(fixed(heap, parked)?).collect())
}

/// Some elements of an array or entries of a map, each followed by what is parked in its place.
fn items(heap: &Heap, container: &Value<'_>, range: Range<usize>) -> Result<Children> {
    let (whole, mut children) = (root(heap, container)?, Vec::new());
    let parked =
        |name: &str, value| fixed(heap, Option::into_iter(value).map(|value| (format!("{name} (parked)"), value)));
    if let Value::Array(array) = container {
        for index in range.start..range.end.min(array.len()) {
            children.push(child(format!("[{index}]"), Base::Element(whole.clone(), index)));
            children.extend(parked(&format!("[{index}]"), array.parked_at(index))?);
        }
    }
    if let Value::Map(map) = container {
        for (position, slot) in map.slots().enumerate().skip(range.start).take(range.len()) {
            match slot {
                MapSlot::Live { key, parked: behind, .. } => {
                    // The client names an entry in order to set it, and two long keys may begin alike.
                    let shown = summary(heap, &key);
                    let name =
                        if shown.ends_with('…') { format!("[{shown}] #{position}") } else { format!("[{shown}]") };
                    children.push(child(name.clone(), Base::Entry(whole.clone(), root(heap, &key)?)));
                    children.extend(parked(&name, behind)?);
                }
                MapSlot::Parked { key, value } => {
                    children.extend(parked(&format!("[{}]", summary(heap, &key)), Some(value))?)
                }
            }
        }
    }
    Ok(children)
}
