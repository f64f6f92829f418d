//! Cuts a failing input down, by taking out lines and whole blocks for as long as it still fails.

/// `fails` says whether a text still shows the same fault.
pub fn shrink(text: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    loop {
        let before = lines.len();
        let mut first = 0;
        while first < lines.len() {
            let last = block_end(&lines, first);
            let without = [&lines[..first], &lines[last + 1..]].concat();
            let inside = lines.get(first + 1..last).unwrap_or_default();
            let unwrapped = (!inside.is_empty()).then(|| [&lines[..first], inside, &lines[last + 1..]].concat());
            let emptied = (inside.len() > 2).then(|| [&lines[..=first], &lines[last..]].concat());
            match [Some(without), emptied, unwrapped].into_iter().flatten().find(|smaller| fails(&smaller.join("\n"))) {
                Some(smaller) => lines = smaller,
                None => first += 1,
            }
        }
        if lines.len() == before {
            return lines.join("\n");
        }
    }
}

/// The line on which the braces that open on this one are closed.
fn block_end(lines: &[&str], first: usize) -> usize {
    let mut open = 0;
    let closes = |&position: &usize| {
        let line = lines[position];
        open += (line.matches('{').count() - line.matches("\\{").count()) as isize - line.matches('}').count() as isize;
        open <= 0
    };
    (first..lines.len()).find(closes).unwrap_or(first)
}
