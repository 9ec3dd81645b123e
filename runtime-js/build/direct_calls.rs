//! Rewrites the guest so that it has no function table.
//!
//! Each instance would have a table of its own, filled in as it runs, and a call through it would
//! wait twice for memory that nothing else uses. The table never changes, so a call through it
//! becomes a call to a dispatcher: one function for each type, which branches on the index.

use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{BlockType, CodeSection, ElementSection, Function, FunctionSection};
use wasm_encoder::{Instruction, Module, TableSection, TypeSection, ValType};
use wasmparser::{CodeSectionReader, ElementItems, ElementKind, ElementSectionReader, FuncType};
use wasmparser::{FunctionSectionReader, Operator, Parser, Payload, TableSectionReader};
use wasmparser::{TypeRef, TypeSectionReader};
use wasmtime::{Result, bail};

/// The linker leaves index 0 empty, for the null pointer.
const FIRST_INDEX: i32 = 1;

type Written<T = ()> = Result<T, Error<Infallible>>;

#[derive(Default)]
struct Guest {
    types: Vec<FuncType>,
    /// The type of each function.
    functions: Vec<u32>,
    /// The function at each index.
    table: Vec<u32>,
}

pub fn without_table(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::new();
    Guest::read(wasm)?.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

impl Guest {
    fn read(wasm: &[u8]) -> Result<Self> {
        let mut guest = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::TypeSection(types) => {
                    guest.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?;
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let TypeRef::Func(kind) = import?.ty else { bail!("not a function") };
                        guest.functions.push(kind);
                    }
                }
                Payload::FunctionSection(functions) => {
                    guest.functions.extend(functions.into_iter().collect::<Result<Vec<_>, _>>()?);
                }
                Payload::ElementSection(segments) => guest.table = table(segments)?,
                _ => {}
            }
        }
        Ok(guest)
    }

    /// It takes the callee's arguments and then its index, and traps as `call_indirect` does.
    fn dispatcher(&self, kind: usize) -> Function {
        // A block for each callee, within one for the trap.
        let mut callees = Vec::new();
        let mut blocks = Vec::new();
        for &function in &self.table {
            let fits = self.types[self.functions[function as usize] as usize] == self.types[kind];
            blocks.push(fits.then_some(callees.len() as u32));
            callees.extend(fits.then_some(function));
        }
        let (trap, index) = (callees.len() as u32, self.types[kind].params().len() as u32);
        let first = blocks.iter().position(Option::is_some).unwrap_or_default();
        let end = blocks.iter().rposition(Option::is_some).map_or(0, |last| last + 1);

        let mut dispatcher = Function::new([]);
        let mut code = dispatcher.instructions();
        for _ in 0..=trap {
            code.block(BlockType::Empty);
        }
        code.local_get(index).i32_const(FIRST_INDEX + first as i32).i32_sub();
        code.br_table(blocks[first..end].iter().map(|block| block.unwrap_or(trap)), trap);
        for callee in callees {
            (0..index)
                .fold(code.end(), |code, argument| code.local_get(argument))
                .return_call(callee);
        }
        code.end().unreachable().end();
        dispatcher
    }
}

fn table(segments: ElementSectionReader) -> Result<Vec<u32>> {
    if let [segment] = &segments.into_iter().collect::<Result<Vec<_>, _>>()?[..]
        && let ElementKind::Active { offset_expr, .. } = &segment.kind
        && let Operator::I32Const { value: FIRST_INDEX } =
            offset_expr.get_operators_reader().read()?
        && let ElementItems::Functions(functions) = &segment.items
    {
        return Ok(functions.clone().into_iter().collect::<Result<_, _>>()?);
    }
    bail!("the table is not as the linker writes it")
}

/// The dispatchers and their types go after the guest's own, in the order of its types.
impl Reencode for Guest {
    type Error = Infallible;

    fn instruction<'a>(&mut self, operator: Operator<'a>) -> Written<Instruction<'a>> {
        match operator {
            Operator::CallIndirect { type_index, .. } => {
                Ok(Instruction::Call(self.functions.len() as u32 + type_index))
            }
            _ => utils::instruction(self, operator),
        }
    }

    fn parse_type_section(&mut self, out: &mut TypeSection, own: TypeSectionReader) -> Written {
        utils::parse_type_section(self, out, own)?;
        for kind in self.types.clone() {
            let kind = self.func_type(kind)?;
            out.ty().function([kind.params(), &[ValType::I32]].concat(), kind.results().to_vec());
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        out: &mut FunctionSection,
        own: FunctionSectionReader,
    ) -> Written {
        utils::parse_function_section(self, out, own)?;
        let count = self.types.len() as u32;
        (count..2 * count).for_each(|kind| _ = out.function(kind));
        Ok(())
    }

    fn parse_code_section(&mut self, out: &mut CodeSection, own: CodeSectionReader) -> Written {
        utils::parse_code_section(self, out, own)?;
        (0..self.types.len()).for_each(|kind| _ = out.function(&self.dispatcher(kind)));
        Ok(())
    }

    fn parse_table_section(&mut self, _: &mut TableSection, _: TableSectionReader) -> Written {
        Ok(())
    }

    fn parse_element_section(
        &mut self,
        _: &mut ElementSection,
        _: ElementSectionReader,
    ) -> Written {
        Ok(())
    }
}
