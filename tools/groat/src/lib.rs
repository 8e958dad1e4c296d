//! An optimizing middle-end that removes boxes: the driver, as a tool and a library.
