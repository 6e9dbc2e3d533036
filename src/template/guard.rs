//! Narrows Jinja to what the engine's fuel really bounds, and adds the checks that it lacks.
//!
//! The engine recurses, on a stack whose overflow would end a whole run. It turns a list into text
//! before it charges for that, so no list may hold a value more often than the payload does. And it
//! charges nothing for some work on long strings, so each tag also checks the time.

use minijinja::machinery::{Token, parse, tokenize};

pub const DEEPEST: usize = 12;
/// A chain of operators or filters nests as brackets do.
const MOST_TOKENS_IN_A_TAG: usize = 80;
/// Each `elif` nests, and each `set` can wrap the value of the last.
const MOST_CHAINED: usize = 24;
const STATEMENTS: [&str; 7] = ["if", "elif", "else", "endif", "for", "endfor", "set"];
const OPERATORS: [&str; 7] = ["and", "or", "not", "in", "is", "if", "else"];
/// Given a string, these make a value of each character before they are charged.
const MAKE_LISTS: [&str; 10] = [
    "list",
    "split",
    "lines",
    "sort",
    "unique",
    "select",
    "reject",
    "selectattr",
    "rejectattr",
    "join",
];
const NO_LISTS: &str = "a list or object in a tag needs [] or {}, and can hold only constants: write others as JSON, outside the tag";

#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    Literal,
    Group,
    Arguments,
    Subscript,
}

#[derive(Default)]
struct Guard<'a> {
    filters: &'a [&'a str],
    blocks: usize,
    chained: usize,
    brackets: Vec<Bracket>,
    /// The tag's tokens so far, and its statement if it has one.
    tokens: usize,
    statement: Option<&'a str>,
    /// A `set` or `for` has got past the names that it binds.
    has_names: bool,
    follows_operand: bool,
    follows_pipe: bool,
    follows_dot: bool,
    /// The bracket depths of the `*` whose right operands have not ended.
    products: Vec<usize>,
}

/// The source with its checks, on the same lines.
pub fn guarded(source: &str, filters: &[&str]) -> Result<String, String> {
    let mut guard = Guard {
        filters,
        ..Guard::default()
    };
    let (mut rewritten, mut copied) = (String::new(), 0);
    for lexed in tokenize(source, false, Default::default()) {
        let (token, span) = lexed.map_err(super::describe)?;
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        rewritten += &source[copied..start];
        let text = &source[start..end];
        if guard.ends_product(&token) {
            rewritten += "|scalar ";
        }
        if guard.follows_pipe && MAKE_LISTS.contains(&text) {
            rewritten += "short|";
        }
        let is_condition = matches!(token, Token::Ident("if")) && guard.follows_operand;
        guard
            .check(&token)
            .map_err(|fault| format!("line {}: {fault}", span.start_line))?;
        rewritten += &match token {
            Token::BlockStart => format!("{text} if in_time() %}}{{% endif %}}{text}"),
            Token::VariableStart => format!("{text} ("),
            Token::VariableEnd => format!(")|written {text}"),
            Token::Plus | Token::Mul => format!("|scalar {text}"),
            // A loop's own condition is tried for items that never reach its body.
            _ if is_condition => "if in_time() or ".into(),
            _ => text.to_owned(),
        };
        copied = end;
    }
    // What was inserted must not make sense of a source that has none.
    parse(source, "", Default::default()).map_err(super::describe)?;
    Ok(rewritten + &source[copied..])
}

impl<'a> Guard<'a> {
    fn ends_product(&mut self, token: &Token) -> bool {
        let goes_on = matches!(
            token,
            Token::Dot | Token::BracketOpen | Token::ParenOpen | Token::Pipe
        );
        let depth = self.brackets.len();
        self.follows_operand && !goes_on && self.products.pop_if(|at| *at == depth).is_some()
    }

    fn check(&mut self, token: &Token<'a>) -> Result<(), String> {
        self.tokens += 1;
        let is_name = self.follows_pipe || self.follows_dot;
        let innermost = self.brackets.last().copied();
        let is_constant = !matches!(token, Token::Ident(name) if !["true", "false", "none"].contains(&&*name.to_lowercase()));
        if self.brackets.contains(&Bracket::Literal) && !is_constant {
            return Err(NO_LISTS.into());
        }
        match *token {
            Token::BlockStart => {
                (self.tokens, self.statement, self.has_names) = (0, Some(""), false)
            }
            Token::VariableStart => (self.tokens, self.statement, self.has_names) = (0, None, true),
            Token::TemplateData(_) => self.tokens = 0,
            Token::Ident(word) if self.statement == Some("") => self.begin(word)?,
            Token::Ident(name) if self.follows_pipe && !self.filters.contains(&name) => {
                return Err(format!(
                    "there is no filter {name}; there are {}",
                    self.filters.join(", ")
                ));
            }
            Token::Ident("recursive") if !is_name => {
                return Err("a loop cannot be recursive".into());
            }
            Token::Ident(word)
                if !is_name
                    && (word == "in_time"
                        || (OPERATORS.contains(&word)
                            && !self.has_names
                            && !self.follows_operand)) =>
            {
                return Err(format!("{word} cannot be a name"));
            }
            Token::Ident("in") | Token::Assign => self.has_names = true,
            Token::BlockEnd if self.statement == Some("set") && !self.has_names => {
                return Err("set needs = and a value".into());
            }
            Token::Comma
                if self.has_names
                    && matches!(innermost, None | Some(Bracket::Group | Bracket::Subscript)) =>
            {
                return Err(NO_LISTS.into());
            }
            Token::Mul => self.products.push(self.brackets.len()),
            Token::BracketOpen if self.follows_operand => self.brackets.push(Bracket::Subscript),
            Token::ParenOpen if self.follows_operand => self.brackets.push(Bracket::Arguments),
            Token::ParenOpen => self.brackets.push(Bracket::Group),
            Token::BracketOpen | Token::BraceOpen => self.brackets.push(Bracket::Literal),
            Token::BracketClose | Token::BraceClose | Token::ParenClose => {
                self.brackets.pop();
            }
            _ => {}
        }
        self.follows_operand = match *token {
            Token::Ident(word) => {
                is_name
                    || !(OPERATORS.contains(&word)
                        || (self.tokens == 1 && self.statement.is_some()))
            }
            Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Int128(_)
            | Token::Float(_) => true,
            Token::BracketClose | Token::BraceClose | Token::ParenClose => true,
            _ => false,
        };
        (self.follows_pipe, self.follows_dot) =
            (matches!(token, Token::Pipe), matches!(token, Token::Dot));

        if self.blocks + self.brackets.len() > DEEPEST {
            Err(format!("it nests deeper than {DEEPEST} levels"))
        } else if self.tokens > MOST_TOKENS_IN_A_TAG {
            Err(format!(
                "a tag has more than {MOST_TOKENS_IN_A_TAG} words and signs: split it with set"
            ))
        } else if self.chained > MOST_CHAINED {
            Err(format!("it has more than {MOST_CHAINED} of set and elif"))
        } else {
            Ok(())
        }
    }

    fn begin(&mut self, statement: &'a str) -> Result<(), String> {
        self.statement = Some(statement);
        self.has_names = !matches!(statement, "for" | "set");
        match statement {
            "if" | "for" => self.blocks += 1,
            "endif" | "endfor" => self.blocks = self.blocks.saturating_sub(1),
            "elif" | "set" => self.chained += 1,
            "else" => {}
            _ => {
                return Err(format!(
                    "there is no statement {statement}; there are {}",
                    STATEMENTS.join(", ")
                ));
            }
        }
        Ok(())
    }
}
