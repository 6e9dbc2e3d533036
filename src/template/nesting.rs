//! Keeps a template shallow. The engine parses and evaluates by recursion, and an overflow of the
//! component's small stack would end a whole run.

use minijinja::machinery::{Token, tokenize};

pub const DEEPEST: usize = 12;
/// A chain of operators or filters nests as brackets do.
const MOST_TOKENS_IN_A_TAG: usize = 80;
/// Each `elif` nests, and each `set` can wrap the value of the last.
const MOST_CHAINED: usize = 24;

/// Syntax errors are left for the parser to describe.
pub fn check(source: &str) -> Result<(), String> {
    let (mut depth, mut in_tag, mut chained) = (0_usize, 0, 0);
    for (token, span) in tokenize(source, false, Default::default()).map_while(Result::ok) {
        let is_keyword = in_tag == 1;
        in_tag += 1;
        match token {
            Token::BlockStart => in_tag = 1,
            Token::VariableStart => in_tag = 2,
            Token::BracketOpen | Token::BraceOpen | Token::ParenOpen => depth += 1,
            Token::BracketClose | Token::BraceClose | Token::ParenClose => {
                depth = depth.saturating_sub(1)
            }
            Token::Ident("elif" | "set") if is_keyword => chained += 1,
            Token::Ident("if" | "for" | "with" | "filter" | "autoescape") if is_keyword => {
                depth += 1
            }
            Token::Ident("endif" | "endfor" | "endwith" | "endfilter" | "endautoescape")
                if is_keyword =>
            {
                depth = depth.saturating_sub(1);
            }
            Token::TemplateData(_) | Token::BlockEnd | Token::VariableEnd => in_tag = 0,
            _ => {}
        }
        let fault = if depth > DEEPEST {
            format!("it nests deeper than {DEEPEST} levels")
        } else if in_tag > MOST_TOKENS_IN_A_TAG {
            format!("a tag has more than {MOST_TOKENS_IN_A_TAG} words and signs: split it with set")
        } else if chained > MOST_CHAINED {
            format!("it has more than {MOST_CHAINED} of set and elif")
        } else {
            continue;
        };
        return Err(format!("line {}: {fault}", span.start_line));
    }
    Ok(())
}
