//! What `import` can reach: the prelude's files while the image is built, and nothing afterwards.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Error, Module, Result};

use crate::host;

pub struct Prelude;

impl Resolver for Prelude {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        importer: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let mut path: Vec<&str> = importer.split('/').collect();
        path.pop();
        for part in name.split('/') {
            match part {
                "." => {}
                ".." => drop(path.pop()),
                _ => path.push(part),
            }
        }
        Ok(path.join("/"))
    }
}

impl Loader for Prelude {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        Module::declare(ctx.clone(), name, host::call(&[name.as_bytes()]))
    }
}

pub struct Nothing;

const NO_MODULES: &str = "a tool can't import modules; to reach the network, use an HTTP tool";

impl Resolver for Nothing {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        importer: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        Err(Error::new_resolving_message(importer, name, NO_MODULES))
    }
}

impl Loader for Nothing {
    fn load<'js>(
        &mut self,
        _: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        Err(Error::new_loading_message(name, NO_MODULES))
    }
}
