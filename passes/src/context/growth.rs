//! The accounts of the budget `growth`.
//!
//! Each function has its own, so what is done to one does not depend on how large the rest of the program is, or on an
//! edit there. A copy draws on the account of the function that asked for it, which bounds a chain of copies.

use cranelift_entity::SecondaryMap;
use groat_ir::Func;

/// What the budget adds to the size of a function, so that a small one has room too.
const SLACK: usize = 2000;

/// How many times the budget the module as a whole may take. Only a program that explodes everywhere comes near that.
const MODULE_FACTOR: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Account {
    Own(usize),
    SharedWith(Func),
}

#[derive(Debug, Default)]
pub(crate) struct Growth {
    is_open: bool,
    accounts: SecondaryMap<Func, Option<Account>>,
    /// What a function that a pass has made starts with.
    slack: usize,
    module: usize,
}

impl Growth {
    /// Opens the accounts of a module's functions, unless an earlier pass has.
    pub(crate) fn open(&mut self, percentage: usize, sizes: &[(Func, usize)]) {
        if self.is_open {
            return;
        }
        let allowance = |size: usize| (size + SLACK).saturating_mul(percentage) / 100;
        let module = allowance(sizes.iter().map(|(_, size)| size).sum()).saturating_mul(MODULE_FACTOR);
        let accounts = sizes.iter().map(|&(func, size)| (func, Some(Account::Own(allowance(size))))).collect();
        *self = Self { is_open: true, accounts, slack: allowance(0), module };
    }

    /// The function whose account `func` draws on, and what is left there.
    fn find(&self, mut func: Func) -> (Func, usize) {
        loop {
            match self.accounts[func].unwrap_or(Account::Own(self.slack)) {
                Account::Own(left) => return (func, left),
                Account::SharedWith(other) => func = other,
            }
        }
    }

    /// Takes `size` from the account of `func`, if that much is left.
    pub(crate) fn spend(&mut self, func: Func, size: usize) -> bool {
        let (holder, left) = self.find(func);
        let can_pay = size <= left && self.spend_widely(size);
        self.accounts[holder] = Some(Account::Own(if can_pay { left - size } else { left }));
        can_pay
    }

    /// The same for code that is spread over the module.
    pub(crate) fn spend_widely(&mut self, size: usize) -> bool {
        self.module.checked_sub(size).map(|left| self.module = left).is_some()
    }

    /// Gives back the size of code that has gone.
    pub(crate) fn refund(&mut self, func: Func, size: usize) {
        let (holder, left) = self.find(func);
        self.accounts[holder] = Some(Account::Own(left.saturating_add(size)));
        self.module = self.module.saturating_add(size);
    }

    /// Makes a new copy draw on the account of the function that asked for it.
    pub(crate) fn share(&mut self, copy: Func, asker: Func) {
        self.accounts[copy] = Some(Account::SharedWith(self.find(asker).0));
    }

    /// Hands what a function has left to the one that takes in its code.
    pub(crate) fn bequeath(&mut self, gone: Func, heir: Func) {
        let ((holder, left), (receiver, own)) = (self.find(gone), self.find(heir));
        if holder == gone && receiver != gone {
            self.accounts[receiver] = Some(Account::Own(own.saturating_add(left)));
            self.accounts[gone] = Some(Account::SharedWith(receiver));
        }
    }
}
